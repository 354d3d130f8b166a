#pragma once

// Data frames in and out, through Arrow's C stream interface. It needs no Arrow library.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cdib/io/arrow/stream_table.hpp"
#include "cdib/io/arrow/stream_writer.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/serve/log_histories.hpp"
#include "cdib/serve/recommender.hpp"

namespace cdib {

/// As `read_log`, with the same result as for the rows' CSV file. It releases the stream.
inline Reading read_arrow_log(ArrowArrayStream& stream, const ReadOptions& options = {}) {
  detail::arrow::StreamTable table(stream, "the frame");
  return detail::read_log_from(table, options);
}

/// As `read_item_metadata`. It releases the stream.
inline ItemMetadata read_arrow_items(ArrowArrayStream& stream, const std::string& id_column = "") {
  detail::arrow::StreamTable table(stream, "the item frame");
  return detail::read_items_from(table, id_column);
}

/// The columns user, rank, item and score, for each of a log's users. The caller releases the stream. Each batch is
/// worked out when it is asked for.
inline ArrowArrayStream recommend_to_arrow(Recommender model, EventLog log, RecommendOptions options = {}) {
  return detail::arrow::StreamWriter::stream(
      {{"user", "U"}, {"rank", "i"}, {"item", "U"}, {"score", "f"}},
      [model = std::move(model), log = std::move(log), options = std::move(options),
       user = std::int32_t{0}](std::vector<detail::arrow::Column>& columns) mutable {
        const std::vector<Ids> histories = detail::group_of_histories(log, user, model.info().time_unit, options.k);
        if (histories.empty()) return false;
        for (const Recommendations& result : model.recommend_many(histories, options)) {
          std::int32_t rank = 0;
          for (const Hit& hit : result) {
            columns[0].add_text(log.user_ids[user]);
            columns[1].add_number(++rank);
            columns[2].add_text(hit.id);
            columns[3].add_number(hit.score);
          }
          ++user;
        }
        return true;
      });
}

}  // namespace cdib
