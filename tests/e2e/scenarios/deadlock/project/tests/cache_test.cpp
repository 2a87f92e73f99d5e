#include "cache.h"

int main() {
    Cache cache;
    cache.put(1, 10);
    const auto make = [] { return 20; };
    return cache.get_or_make(1, make) == 10 && cache.get_or_make(2, make) == 20 ? 0 : 1;
}
