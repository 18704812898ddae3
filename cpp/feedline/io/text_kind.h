// Telling JSON lines, whole JSON documents and CSV from other text.
#pragma once

#include "feedline/io/file_kind.h"

namespace feedline {

// A guess from the first bytes. The id is "json" for JSON lines, "json_document", "csv" or "text".
const FileKind& kind_of_text(std::string_view start);

}  // namespace feedline
