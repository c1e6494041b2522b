// The calls about graphs.
#include "objects.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::detail::c {

extern "C" {

hipbuf_status hipbuf_graph_begin(hipbuf_stream s, hipbuf_graph* g) {
  return give(g, [&](call_site where) { return hipbuf_graph{graphs::make(streams::find(s.id, where)->ref, where)}; });
}

hipbuf_status hipbuf_graph_end(hipbuf_graph g) {
  return status_of([&](call_site where) {
    const graphs::use found = graphs::find(g.id, where);
    const std::lock_guard hold(found->lock);
    const std::unique_ptr<open_capture> ending = std::move(found->capturing);
    if (!ending) fail<usage_error>(where, "the capture of the graph has ended already");
    found->work = ending->end();
  });
}

hipbuf_status hipbuf_graph_launch(hipbuf_graph g, hipbuf_stream s) {
  return status_of([&](call_site where) {
    const graphs::use found = graphs::find(g.id, where);
    const std::shared_lock hold(found->lock);
    if (!found->work)
      fail<usage_error>(where, "the capture of the graph %s", found->capturing ? "has not ended" : "failed");
    found->work.launch(streams::find(s.id, where)->ref, where);
  });
}

hipbuf_status hipbuf_graph_destroy(hipbuf_graph g) {
  return status_of([&](call_site where) { graphs::remove(g.id, where); });
}
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::c
