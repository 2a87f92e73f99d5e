#include <atomic>
#include <cassert>
#include <thread>
#include <vector>

#include "cache.h"

int main() {
    Cache cache;
    std::atomic<int> made{0};
    const auto make = [&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        return ++made;
    };
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; ++i) threads.emplace_back([&] { assert(cache.get_or_make(5, make) == 1); });
    for (auto& thread : threads) thread.join();
    assert(made == 1);
}
