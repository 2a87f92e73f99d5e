#include "cache.h"

void Cache::put(int key, int value) {
    std::lock_guard<std::mutex> lock(mutex_);
    values_[key] = value;
}

int Cache::get_or_make(int key, const std::function<int()>& make) {
    std::lock_guard<std::mutex> lock(mutex_);
    if (values_.count(key) == 0) put(key, make());
    return values_.at(key);
}
