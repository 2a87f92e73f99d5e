#include "tally.h"

void Tally::add(const std::string& word) { ++counts_[word]; }

int Tally::count(const std::string& word) const { return counts_[word]; }

int Tally::distinct() const { return static_cast<int>(counts_.size()); }
