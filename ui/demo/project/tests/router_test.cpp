#undef NDEBUG
#include "router.h"

#include <cassert>

int main(int argc, char** argv) {
    Router router;
    router.add("/health", "health");
    router.add("/users/*/posts/*", "show_post");

    const std::string name = argc > 1 ? argv[1] : "";
    if (name == "exact_path") {
        assert(router.match("/health")->handler == "health");
        assert(!router.match("/users"));
    } else if (name == "parameters") {
        const auto found = router.match("/users/7/posts/42");
        assert(found->handler == "show_post");
        assert((found->parameters == std::vector<std::string>{"7", "42"}));
    } else if (name == "unknown_path") {
        assert(!router.match("/favicon.ico"));
        assert(!router.match("/users/7/likes/3"));
    } else {
        return 2;
    }
}
