#include <map>
#include <stdexcept>

#include "report.h"

using Names = std::vector<std::string>;

static Graph pipeline() {
    Graph graph;
    graph.add({"link", 4, {"compile"}});
    graph.add({"compile", 30, {"generate"}});
    graph.add({"generate", 2, {}});
    return graph;
}

static bool order() { return pipeline().order() == Names{"generate", "compile", "link"}; }

static bool cycle() {
    Graph graph;
    graph.add({"a", 1, {"b"}});
    graph.add({"b", 1, {"a"}});
    try {
        graph.order();
    } catch (const std::runtime_error&) {
        return true;
    }
    return false;
}

static bool longest_first() {
    return report(pipeline()) == "compile: 30 s\nlink: 4 s\ngenerate: 2 s\n";
}

static bool removed_dependency() {
    Graph graph = pipeline();
    graph.remove("generate");
    return graph.order() == Names{"compile", "link"};
}

int main(int argc, char** argv) {
    const std::map<std::string, bool (*)()> tests{
        {"order", order},
        {"cycle", cycle},
        {"longest_first", longest_first},
        {"removed_dependency", removed_dependency},
    };
    return argc == 2 && tests.at(argv[1])() ? 0 : 1;
}
