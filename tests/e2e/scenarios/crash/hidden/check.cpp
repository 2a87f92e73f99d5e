#include <cassert>
#include <initializer_list>

#include "queue.h"

int main() {
    Queue queue;
    assert(!queue.cancel(1));
    for (int id : {1, 2, 3}) queue.push_front(id);
    assert(!queue.cancel(7));
    assert(queue.cancel(3) && queue.first->id == 2);
    assert(queue.cancel(1) && !queue.first->next);
    assert(queue.cancel(2) && !queue.first);
}
