#pragma once

// The probe sends degrees Celsius as one byte, in two's complement.
int celsius(unsigned char raw);
