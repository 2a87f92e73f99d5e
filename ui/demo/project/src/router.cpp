#include "router.h"

#include <sstream>

namespace {

std::vector<std::string> segments_of(const std::string& path) {
    std::vector<std::string> segments;
    std::istringstream stream(path);
    for (std::string segment; std::getline(stream, segment, '/');) {
        if (!segment.empty()) segments.push_back(segment);
    }
    return segments;
}

}  // namespace

void Router::add(const std::string& pattern, const std::string& handler) {
    Node* node = &root_;
    for (const auto& segment : segments_of(pattern)) {
        auto& next = segment == "*" ? node->wildcard : node->children[segment];
        if (!next) next = std::make_unique<Node>();
        node = next.get();
    }
    node->handler = handler;
}

std::optional<Match> Router::match(const std::string& path) const {
    const Node* node = &root_;
    Match found;
    for (const auto& segment : segments_of(path)) {
        const auto child = node->children.find(segment);
        if (child != node->children.end()) {
            node = child->second.get();
        } else {
            node = node->wildcard.get();
            found.parameters.push_back(segment);
        }
    }
    if (node->handler.empty()) return std::nullopt;
    found.handler = node->handler;
    return found;
}
