#pragma once

#include <string_view>

namespace tapegrad::plot {

inline constexpr std::string_view page_style = R"css(
body { margin: 0 auto; max-width: 1040px; padding: 20px 12px 56px; background: #f5f7fa;
       color: #1e293b; font: 16px/1.55 system-ui, "Segoe UI", Helvetica, Arial, sans-serif;
       overflow-wrap: anywhere; }
h1 { margin: .6em 0 .4em; font-size: clamp(1.5rem, 4.5vw, 2.1rem); line-height: 1.2; }
h2 { margin: 2em 0 .4em; font-size: 1.3rem; line-height: 1.25; }
p { margin: .7em 0; max-width: 52em; color: #3d4a5e; }
.finding, .stats div, .table { background: #fff; border: 1px solid #e2e8f0; border-radius: 10px; }
.finding { max-width: none; padding: 12px 16px; border-left: 4px solid #0b7285; color: inherit; }
.stats, .figures, .gallery { display: grid; gap: 12px; margin: 14px 0; align-items: start; }
.stats { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); color: #5b677a; }
.stats div { padding: 10px 16px; font-size: .85rem; }
.stats b { display: block; font-size: 1.6rem; color: #1e293b; }
.figures { grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)); }
.gallery { grid-template-columns: repeat(auto-fill, minmax(104px, 1fr)); }
.chart, .picture { display: block; width: 100%; height: auto; }
.map[tabindex] { cursor: crosshair; user-select: none; }
.map:focus:not(:focus-visible) { outline: none; }
.table { margin: 14px 0; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: .88rem;
        font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 7px 14px; text-align: right; }
th { color: #5b677a; font-weight: 600; vertical-align: bottom; }
td { border-top: 1px solid #e9edf3; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
td i { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 50%; }
)css";

}  // namespace tapegrad::plot
