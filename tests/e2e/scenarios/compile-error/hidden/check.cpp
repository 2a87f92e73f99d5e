#include <cassert>

#include "tally.h"

int main() {
    Tally tally;
    for (const char* word : {"a", "b", "a"}) tally.add(word);
    const Tally& fixed = tally;
    assert(fixed.count("a") == 2);
    assert(fixed.count("never") == 0);
    assert(fixed.distinct() == 2);
}
