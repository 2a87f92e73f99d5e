#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct Match {
    std::string handler;
    std::vector<std::string> parameters;
};

// Maps URL paths to handlers. A segment written as "*" matches any one segment.
class Router {
public:
    void add(const std::string& pattern, const std::string& handler);
    std::optional<Match> match(const std::string& path) const;

private:
    struct Node {
        std::map<std::string, std::unique_ptr<Node>> children;
        std::unique_ptr<Node> wildcard;
        std::string handler;
    };
    Node root_;
};
