#include "tally.h"

int main() {
    Tally tally;
    tally.add("fox");
    tally.add("fox");
    return tally.count("fox") == 2 ? 0 : 1;
}
