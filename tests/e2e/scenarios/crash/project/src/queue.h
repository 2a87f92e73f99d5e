#pragma once

#include <memory>

struct Job {
    int id;
    std::unique_ptr<Job> next;
};

struct Queue {
    std::unique_ptr<Job> first;

    void push_front(int id);
    // Removes the first job with this id. False if there is none.
    bool cancel(int id);
};
