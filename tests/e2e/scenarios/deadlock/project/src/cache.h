#pragma once

#include <functional>
#include <map>
#include <mutex>

// Safe to use from several threads.
class Cache {
public:
    void put(int key, int value);
    // Calls `make` only if the key is missing, and so at most once for a key.
    int get_or_make(int key, const std::function<int()>& make);

private:
    std::mutex mutex_;
    std::map<int, int> values_;
};
