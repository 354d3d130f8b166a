#pragma once

// Everything but the readers of log files.
#include "cdib/data/sessions.hpp"
#include "cdib/data/split.hpp"
#include "cdib/data/synthetic_shop.hpp"
#include "cdib/eval/affordable.hpp"
#include "cdib/eval/evaluate.hpp"
#include "cdib/eval/new_items.hpp"
#include "cdib/io/settings_text.hpp"
#include "cdib/methods/all.hpp"
#include "cdib/serve.hpp"
#include "cdib/train/method.hpp"
