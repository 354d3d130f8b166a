#pragma once

// Loading a model and recommending with it. This holds no training code and needs no OpenMP: link cdib::serve.
#include "cdib/serve/live_recommender.hpp"
#include "cdib/serve/recommender.hpp"
#include "cdib/serve/vector_files.hpp"
