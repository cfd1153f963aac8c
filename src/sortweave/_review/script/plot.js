// One column with its estimate and its flags, above its neighbours.

const FLAG_COLORS = {
  [FAIL]: "#b02a00",
  [SUSPECT]: "#e69f00",
  [PASS]: "#009e73",
  [MISSING]: "#7b848c",
};
const VERDICT_COLORS = {
  faulty: FLAG_COLORS[FAIL],
  sound: FLAG_COLORS[PASS],
  unmarked: FLAG_COLORS[MISSING],
};
const NEIGHBOR_COLORS = ["#009e73", "#cc79a7", "#56b4e9", "#8c6d31", "#7b6fd0"];
const FEWEST_STEPS = 4; // in view
const CONFIG = {
  displayModeBar: false,
  responsive: true,
  scrollZoom: true,
  doubleClick: false,
  showTips: false,
};

/** Plotly reads some HTML in its labels. */
function plainLabel(text) {
  const short = text.length > 40 ? `${text.slice(0, 20)}…${text.slice(-19)}` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Fires "view" once it has drawn, and "stretch" with the rows that a person dragged across. */
class Plot extends EventTarget {
  trace;
  totals = false; // of a counter, in place of its rises
  selecting = false;
  bands = []; // shaded stretches: {steps, color, outlined}
  #range; // of positions
  #frame;

  constructor(element, timeline, traces) {
    super();
    Object.assign(this, { element, timeline, traces });
    const [start, end] = [timeline.position(0), timeline.position(timeline.size - 1)];
    this.stride = (end - start) / (timeline.size - 1) || 1;
    const margin = Math.max(this.stride, (end - start) / 100);
    this.limits = [start - margin, end + margin];
    this.#range = this.limits;
  }

  /** The first and the last step in view. */
  get steps() {
    return this.#range.map((position) => this.timeline.stepAt(position));
  }

  /** Show these steps, with some room to each side. */
  showSteps(first, last) {
    const [left, right] = [this.timeline.position(first), this.timeline.position(last)];
    const margin = Math.max(36 * this.stride, (right - left) / 2);
    this.#show(Math.max(left - margin, this.limits[0]), Math.min(right + margin, this.limits[1]));
  }

  zoom(factor) {
    const [left, right] = this.#range;
    const half = Math.max((right - left) / factor, FEWEST_STEPS * this.stride) / 2;
    this.#show((left + right) / 2 - half, (left + right) / 2 + half);
  }

  pan(share) {
    const [left, right] = this.#range;
    this.#show(left + share * (right - left), right + share * (right - left));
  }

  #show(left, right) {
    const [start, end] = this.limits;
    const width = Math.min(right - left, end - start);
    left = clamp(left, start, end - width);
    this.#range = [left, left + width];
    this.redraw();
  }

  /** Once a frame at most, so that a key that is held down does not queue up drawings. */
  redraw() {
    this.element.ariaBusy = "true";
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const isNew = !this.element.data;
    const own = this.#ownLines();
    const others = this.trace.neighbors.map((number, i) => {
      const trace = this.traces[number];
      const values = this.#values(trace);
      const line = this.#line(
        trace,
        values,
        trace.drawn(values, ...this.steps),
        trace.sensor,
        NEIGHBOR_COLORS[i],
      );
      return { ...line, yaxis: "y2", legend: "legend2" };
    });
    Plotly.react(this.element, [...own, ...others], this.#layout(own, others), CONFIG);
    if (isNew) this.#listen();
    this.element.ariaBusy = "false";
    this.dispatchEvent(new Event("view"));
  }

  #listen() {
    const positions = (ends) =>
      ends.map((end) => this.timeline.fromAxis(end)).sort((a, b) => a - b);
    this.element.on("plotly_relayout", (changes) => {
      if ("xaxis.range[0]" in changes) this.#show(...positions(this.element.layout.xaxis.range));
    });
    this.element.on("plotly_selected", (selection) => {
      if (!selection?.range) return;
      const detail = this.timeline.rowsAt(...positions(selection.range.x));
      this.dispatchEvent(new CustomEvent("stretch", { detail }));
    });
  }

  #values(trace) {
    return (!this.totals && trace.points.rises) || trace.points.readings;
  }

  #ownLines() {
    const { trace } = this;
    const { flags, estimates, rises } = trace.points;
    const values = this.#values(trace);
    const drawn = trace.drawn(values, ...this.steps);
    const lines = [
      this.#line(trace, values, drawn, values === rises ? "Rises" : "Readings", "#1c2126"),
    ];
    if (!rises || values === rises)
      lines.unshift(this.#line(trace, estimates, drawn, "Estimate", "#0072b2"));
    for (const [flag, name, symbol] of [
      [SUSPECT, "Suspect", "circle"],
      [FAIL, "Fail", "x"],
    ]) {
      const points = drawn.filter((point) => flags[point] === flag);
      const marker = { color: FLAG_COLORS[flag], symbol, size: points.length > 200 ? 5 : 8 };
      lines.push({
        ...this.#coordinates(trace, values, points),
        name,
        mode: "markers",
        marker,
        hoverinfo: "skip",
      });
    }
    return lines;
  }

  #line(trace, values, points, name, color) {
    const { x, y, inView } = this.#coordinates(trace, values, points);
    // A direction leaps at north, and a reading between two gaps has no line to lie on.
    const isAlone = (i) => y[i] !== null && y[i - 1] === null && y[i + 1] === null;
    const mode =
      trace.kind === "direction"
        ? "markers"
        : y.some((_, i) => isAlone(i))
          ? "lines+markers"
          : "lines";
    const line = { color, width: 1.3, shape: trace.kind === "state" ? "hv" : "linear" };
    return { x, y, inView, name: plainLabel(name), mode, line, marker: { color, size: 3.5 } };
  }

  #coordinates(trace, values, points) {
    const positions = points.map((point) => this.timeline.position(trace.points.steps[point]));
    const y = points.map((point) => (Number.isNaN(values[point]) ? null : values[point]));
    const [left, right] = this.#range;
    return {
      x: positions.map((position) => this.timeline.toAxis(position)),
      y,
      inView: y.filter(
        (value, i) => value !== null && positions[i] >= left && positions[i] <= right,
      ),
    };
  }

  #layout(own, others) {
    const narrow = this.element.clientWidth < 600;
    const legend = {
      orientation: "h",
      x: 0,
      yanchor: "bottom",
      bgcolor: "#fff0",
      itemdoubleclick: false,
    };
    const [top, gap] = others.length ? [0.44, narrow ? 0.17 : 0.1] : [0, 0];
    const whose = this.trace.hasSources ? "Neighbours:" : "Other sensors:";
    return {
      margin: { l: 50, r: 8, t: 34, b: 42 },
      font: { family: "system-ui, sans-serif", size: narrow ? 10 : 12, color: "#1c2126" },
      dragmode: this.selecting ? "select" : "pan",
      selectdirection: "h",
      selections: [],
      hovermode: "x unified",
      hoverlabel: { namelength: -1 },
      showlegend: true,
      legend: { ...legend, y: 1 },
      legend2: { ...legend, y: top - gap, title: { text: narrow ? "" : whose } },
      xaxis: {
        type: this.timeline.axis,
        range: this.#range.map((position) => this.timeline.toAxis(position)),
        anchor: others.length ? "y2" : "y",
        hoverformat: this.timeline.hoverFormat(this.stride),
        exponentformat: "none",
        zeroline: false,
        spikethickness: 1,
      },
      yaxis: valueAxis(own, [top, 1]),
      ...(others.length && { yaxis2: valueAxis(others, [0, top - gap]) }),
      shapes: this.bands.flatMap((band) => this.#shapes(band)),
    };
  }

  #shapes({ steps, color, outlined }) {
    const [left, right] = this.#range;
    const least = (right - left) / 1000; // so that a single reading shows in a year
    const half = Math.max(this.stride / 2, least);
    const spans = [];
    for (const [first, last] of steps) {
      const [from, to] = [
        this.timeline.position(first) - half,
        this.timeline.position(last) + half,
      ];
      if (to < 2 * left - right || from > 2 * right - left) continue;
      if (spans.length && from < spans.at(-1)[1] + least) spans.at(-1)[1] = to;
      else spans.push([from, to]);
    }
    const style = {
      fillcolor: `${color}22`,
      line: { color, width: outlined ? 1 : 0, dash: "dot" },
      layer: "below",
    };
    return spans.map((span) => {
      const [x0, x1] = span.map((position) => this.timeline.toAxis(position));
      return { type: "rect", x0, x1, yref: "y domain", y0: 0, y1: 1, ...style };
    });
  }
}

/** It fits the values in view, and not those beside it. */
function valueAxis(lines, domain) {
  const values = lines.flatMap((line) => line.inView);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const margin = (high - low) / 15 || 1;
  const digits = Math.max(7, Math.ceil(Math.log10(Math.abs(high) || 1)) + 2);
  const style = {
    fixedrange: true,
    zeroline: false,
    automargin: true,
    exponentformat: high - low < 1e9 ? "none" : "e",
  };
  return { domain, range: [low - margin, high + margin], hoverformat: `.${digits}~r`, ...style };
}
