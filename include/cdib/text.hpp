#pragma once

// Vectors for texts and for items, from a pretrained BERT. It needs utf8proc, which cdib::cdib links where it is found.
#include "cdib/text/item_texts.hpp"
#include "cdib/text/text_encoder.hpp"
