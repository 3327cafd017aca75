#pragma once

#include <string_view>

namespace tapegrad::plot {

/// Animates contour maps. It computes no path: it uncovers those that are in the page.
inline constexpr std::string_view replay_script = R"js(
const SECONDS = 8;
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;

// The corners of a path, each with the step at which it is reached.
function cornersOf(path) {
  const moves = path.getAttribute("d").match(/-?[\d.]+/g).map(Number);
  const corners = [{ x: moves[0], y: moves[1], step: 0 }];
  (path.dataset.steps.match(/\d+/g) ?? []).forEach((steps, i) => corners.push({
    x: corners[i].x + moves[2 * i + 2],
    y: corners[i].y + moves[2 * i + 3],
    step: corners[i].step + Number(steps),
  }));
  return corners;
}

// Fades a path, and lays a copy over it to be drawn step by step.
function runnerOf(path, dot) {
  const trail = path.cloneNode();
  path.after(trail);
  path.setAttribute("opacity", 0.16);
  return { corners: cornersOf(path), trail, dot };
}

function advance({ corners, trail, dot }, step) {
  const passed = corners.filter(corner => corner.step <= step);
  const from = passed.at(-1), to = corners[passed.length] ?? from;
  const part = to === from ? 0 : (step - from.step) / (to.step - from.step);
  const here = { x: from.x + part * (to.x - from.x), y: from.y + part * (to.y - from.y) };
  trail.setAttribute("d", "M" + [...passed, here].map(({ x, y }) => `${x} ${y}`).join(" "));
  dot.setAttribute("cx", here.x);
  dot.setAttribute("cy", here.y);
}

for (const map of document.querySelectorAll(".map")) {
  const races = [...map.querySelectorAll(".race")];
  if (races.length === 0) continue;
  let shown = 0, frame;

  function play(index) {
    races[shown].setAttribute("display", "none");
    const race = races[shown = index], dots = race.querySelectorAll("circle");
    race.removeAttribute("display");
    race.runners ??= [...race.querySelectorAll("path")].map((path, i) => runnerOf(path, dots[i]));
    const steps = Math.max(...race.runners.map(runner => runner.corners.at(-1).step));
    const began = performance.now();
    cancelAnimationFrame(frame);
    (function draw() {
      const done = calm ? 1 : Math.min((performance.now() - began) / 1000 / SECONDS, 1);
      const step = steps * done ** 2.5;  // most happens early, so start slowly
      race.runners.forEach(runner => advance(runner, step));
      map.querySelector(".clock").textContent = `step ${Math.floor(step)}`;
      if (done < 1) frame = requestAnimationFrame(draw);
    })();
  }

  map.setAttribute("tabindex", 0);
  map.addEventListener("click", ({ clientX, clientY }) => {
    const at = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
    const distances = races.map(({ lastElementChild: start }) =>
      Math.hypot(start.cx.baseVal.value - at.x, start.cy.baseVal.value - at.y));
    play(distances.indexOf(Math.min(...distances)));
  });
  map.addEventListener("keydown", ({ key }) => {
    const move = { ArrowLeft: -1, Enter: 0, ArrowRight: 1 }[key];
    if (move !== undefined) play((shown + move + races.length) % races.length);
  });
  new IntersectionObserver(([view]) => view.isIntersecting && play(shown), { threshold: 0.5 })
    .observe(map);
}
)js";

}  // namespace tapegrad::plot
