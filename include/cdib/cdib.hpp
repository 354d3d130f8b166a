#pragma once

#include "cdib/data/statistics.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_ids.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/io/read_item_vectors.hpp"
#include "cdib/io/time_text.hpp"
#include "cdib/train.hpp"
