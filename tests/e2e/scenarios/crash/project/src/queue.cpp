#include "queue.h"

void Queue::push_front(int id) { first.reset(new Job{id, std::move(first)}); }

bool Queue::cancel(int id) {
    Job* before = first.get();
    while (before->next->id != id) before = before->next.get();
    before->next = std::move(before->next->next);
    return true;
}
