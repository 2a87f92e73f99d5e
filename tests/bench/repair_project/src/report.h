#pragma once

#include <string>

#include "graph.h"

// One line for each job, the longest first.
std::string report(const Graph& graph);
