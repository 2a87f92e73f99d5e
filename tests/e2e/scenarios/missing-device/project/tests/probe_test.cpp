#include <fstream>
#include <iostream>

#include "probe.h"

int main(int argc, char** argv) {
    if (argc == 1) return celsius(21) == 21 && celsius(0xFB) == -5 ? 0 : 1;
    char raw;
    if (!std::ifstream(argv[1]).get(raw)) {
        std::cerr << "no probe is connected at " << argv[1] << "\n";
        return 1;
    }
    return celsius(raw) < 60 ? 0 : 1;
}
