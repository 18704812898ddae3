#include "feedline/codecs/image/jpeg_plugin.h"

#include <algorithm>
#include <numeric>

namespace feedline {
namespace {

// How libjpeg's entropy decoder begins. Its header is private, and many builds leave it out, but
// these two have not moved in any release of libjpeg-turbo. Later major ones decode by themselves.
struct EntropyDecoder {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_unit)(j_decompress_ptr, JBLOCKROW*);
};
constexpr bool kKnowsEntropyDecoder = LIBJPEG_TURBO_VERSION_NUMBER < 4'000'000;

HuffmanSpec spec_of(const JHUFF_TBL& table) {
  HuffmanSpec spec = {};
  std::copy_n(table.bits + 1, spec.counts.size(), spec.counts.begin());
  const int symbols = std::accumulate(spec.counts.begin(), spec.counts.end(), 0);
  std::copy_n(table.huffval, symbols, spec.symbols.begin());
  return spec;
}

// The side of a component's blocks once they are pixels.
int block_side(const jpeg_component_info& component) {
#if JPEG_LIB_VERSION >= 70
  return component.DCT_h_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

// Damage is reported as libjpeg's own decoder would report it.
boolean decode_unit(j_decompress_ptr info, JBLOCKROW* blocks) {
  auto& state = static_cast<JpegState&>(*info);
  const bool wanted = state.unit >= state.units_begin && state.unit < state.units_end;
  if (++state.unit == state.MCUs_per_row) state.unit = 0;
  // Set before this function is installed.
  const JpegScan::Status status = state.scan->next_unit(wanted ? blocks : nullptr);
  if (status == JpegScan::Status::kCutShort) ERREXIT(info, JWRN_JPEG_EOF);
  if (status == JpegScan::Status::kEndsEarly) ERREXIT(info, JWRN_HIT_MARKER);
  if (status == JpegScan::Status::kBadCode) ERREXIT(info, JWRN_HUFF_BAD_CODE);
  return TRUE;
}

}  // namespace

void JpegState::plug_in_scan(JDIMENSION left, JDIMENSION width) {
  if (!kKnowsEntropyDecoder || arith_code || progressive_mode || Se != DCTSIZE2 - 1 ||
      jpeg_has_multiple_scans(this))
    return;
  const auto* data = reinterpret_cast<const char*>(src->next_input_byte);
  scan.emplace(std::string_view(data, src->bytes_in_buffer), restart_interval);
  for (int block = 0; block < blocks_in_MCU; ++block) {
    const jpeg_component_info& component = *cur_comp_info[MCU_membership[block]];
    scan->add_block(MCU_membership[block], spec_of(*dc_huff_tbl_ptrs[component.dc_tbl_no]),
                    spec_of(*ac_huff_tbl_ptrs[component.ac_tbl_no]), block_side(component) > 1);
  }
  const JDIMENSION blocks_across = comps_in_scan == 1 ? 1 : max_h_samp_factor;
  const JDIMENSION unit_width = blocks_across * DCTSIZE / scale_denom;
  units_begin = left / unit_width;
  units_end = (left + width + unit_width - 1) / unit_width;
  reinterpret_cast<EntropyDecoder*>(entropy)->decode_unit = decode_unit;
}

}  // namespace feedline
