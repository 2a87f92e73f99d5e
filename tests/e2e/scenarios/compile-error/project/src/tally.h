#pragma once

#include <map>
#include <string>

class Tally {
public:
    void add(const std::string& word);
    // How often the word was added; 0 if it never was.
    int count(const std::string& word) const;
    // How many different words were added.
    int distinct() const;

private:
    std::map<std::string, int> counts_;
};
