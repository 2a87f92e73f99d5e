#include <cassert>

#include "probe.h"

int main() {
    for (int degrees = -128; degrees < 128; ++degrees) assert(celsius(degrees & 0xFF) == degrees);
}
