#include "report.h"

#include <algorithm>
#include <sstream>

std::string report(const Graph& graph) {
    auto jobs = graph.jobs();
    std::stable_sort(jobs.begin(), jobs.end(), [](const auto& a, const auto& b) {
        return a->seconds > b->seconds;
    });
    std::ostringstream out;
    for (const auto& job : jobs) out << job->name << ": " << job->seconds << " s\n";
    return out.str();
}
