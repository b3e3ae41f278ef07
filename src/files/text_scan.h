#pragma once

#include "files/reader.h"
#include "files/source.h"

// The scan that all text formats share. It cuts files into parts at record boundaries, spreads
// them over threads, settles the columns, and says where an error is.
namespace tarn::files {

TableRefPtr TextRef(ClientContext& context, const Source& source,
                    const std::vector<std::string>& paths,
                    const std::function<std::unique_ptr<Reader>()>& make_reader,
                    const std::string& alias);

void RegisterTextScan(dd::ExtensionLoader& loader);

}  // namespace tarn::files
