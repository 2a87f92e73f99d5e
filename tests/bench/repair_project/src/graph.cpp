#include "graph.h"

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>

void Graph::add(Job job) {
    if (find(job.name)) throw std::invalid_argument("duplicate job: " + job.name);
    jobs_.push_back(std::make_unique<Job>(std::move(job)));
}

void Graph::remove(const std::string& name) {
    auto named = [&](const auto& job) { return job->name == name; };
    jobs_.erase(std::remove_if(jobs_.begin(), jobs_.end(), named), jobs_.end());
}

const Job* Graph::find(const std::string& name) const {
    for (const auto& job : jobs_) {
        if (job->name == name) return job.get();
    }
    return nullptr;
}

std::vector<std::string> Graph::order() const {
    std::vector<std::string> sorted;
    std::set<std::string> open, done;
    std::function<void(const Job*)> visit = [&](const Job* job) {
        const std::string name = job->name;
        if (done.count(name)) return;
        if (!open.insert(name).second) throw std::runtime_error("cycle at " + name);
        for (const auto& need : job->needs) visit(find(need));
        done.insert(name);
        sorted.push_back(name);
    };
    for (const auto& job : jobs_) visit(job.get());
    return sorted;
}
