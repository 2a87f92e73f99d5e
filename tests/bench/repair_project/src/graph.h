#pragma once

#include <memory>
#include <string>
#include <vector>

struct Job {
    std::string name;
    int seconds = 0;
    std::vector<std::string> needs;
};

class Graph {
public:
    void add(Job job);
    // Jobs that needed the removed one no longer wait for it.
    void remove(const std::string& name);
    // Each job comes after those that it needs. Throws on a cycle.
    std::vector<std::string> order() const;

    const std::vector<std::unique_ptr<Job>>& jobs() const { return jobs_; }

private:
    const Job* find(const std::string& name) const;

    std::vector<std::unique_ptr<Job>> jobs_;
};
