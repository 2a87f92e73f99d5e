#include "probe.h"

int celsius(unsigned char raw) { return raw; }
