#include <initializer_list>

#include "queue.h"

int main() {
    Queue queue;
    for (int id : {1, 2, 3}) queue.push_front(id);
    return queue.cancel(2) && !queue.cancel(7) ? 0 : 1;
}
