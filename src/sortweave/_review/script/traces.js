// The readings of each column, which are unpacked when they are first shown.

const [PASS, SUSPECT, FAIL, MISSING] = [1, 3, 4, 9];
const MOST_POINTS = 1500; // in view; the screen has no room for more

function numbersOf({ base, values }) {
  return Float64Array.from(new Float32Array(bytesOf(values).buffer), (value) => base + value);
}

function columnName({ sensor, channel }) {
  if (sensor === "*")
    return channel === "" || channel === "*" ? "All sensors" : `${channel}, all sensors`;
  return channel === "*" ? `${sensor}, all channels` : `${channel} ${sensor}`.trim();
}

/** Whether the columns of a fault or a mark include all those of another. */
function includes(wider, other) {
  return ["sensor", "channel"].every((key) => wider[key] === "*" || wider[key] === other[key]);
}

class Trace {
  #packed;
  #unpacked;

  constructor(packed) {
    const { sensor, channel, kind, neighbors, hasSources } = packed;
    Object.assign(this, { sensor, channel, kind, neighbors, hasSources });
    this.#packed = packed;
  }

  /** Arrays with a value for each point: a step that the page holds. */
  get points() {
    if (!this.#unpacked) {
      const { gaps, readings, rises, estimates } = this.#packed;
      const flags = bytesOf(this.#packed.flags);
      let step = 0;
      const steps = gaps
        ? Uint32Array.from(new Uint16Array(bytesOf(gaps).buffer), (gap) => (step += gap))
        : Uint32Array.from(flags, (_, point) => point);
      this.#unpacked = {
        steps,
        flags,
        readings: numbersOf(readings),
        rises: rises && numbersOf(rises),
        estimates: numbersOf(estimates),
      };
    }
    return this.#unpacked;
  }

  /** The start and the stop of the points from one step to another. */
  within(first, last) {
    const { steps } = this.points;
    return [first, last + 1].map((step) => bisect(steps.length, (point) => steps[point] >= step));
  }

  /** The points to draw of some values. Each bin keeps its extremes and its gravest flag. */
  drawn(values, first, last) {
    const { steps, flags } = this.points;
    const [start, stop] = this.within(first, last);
    // As much again to each side, to pan into.
    const [from, to] = this.within(2 * first - last, 2 * last - first);
    const width = stop - start > MOST_POINTS ? Math.ceil((2 * (stop - start)) / MOST_POINTS) : 1;
    const gravity = (point) =>
      flags[point] === SUSPECT || flags[point] === FAIL ? flags[point] : 0;
    const end = Math.min(to + 1, steps.length);
    const found = [];
    for (let bin = Math.max(from - 1, 0); bin < end; bin += width) {
      let [lowest, highest, gravest] = [bin, bin, bin];
      for (let point = bin + 1; point < Math.min(bin + width, end); point++) {
        if (values[point] < values[lowest] || Number.isNaN(values[lowest])) lowest = point;
        if (values[point] > values[highest] || Number.isNaN(values[highest])) highest = point;
        if (gravity(point) > gravity(gravest)) gravest = point;
      }
      if (gravity(gravest) === Math.max(gravity(lowest), gravity(highest))) gravest = lowest;
      found.push(...[...new Set([lowest, highest, gravest])].sort((a, b) => a - b));
    }
    return found;
  }
}
