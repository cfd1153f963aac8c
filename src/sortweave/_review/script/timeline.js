// Steps and their times. Everything else counts in steps. A Date is only ever read as UTC, so the
// browser's own zone shifts nothing.

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const TIME =
  /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?(Z|[+-]\d\d:\d\d(?::\d\d)?)?)?$/;

/** The first of 0, 1, … count - 1 that passes a test which all later ones pass too; else count. */
function bisect(count, passes) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** What both kinds of timeline share. A position is a number along the plot's axis. */
class Timeline {
  constructor({ size, rows }) {
    this.size = size;
    this.rows = bytesOf(rows);
  }

  /** The first step at or after a position, or else the last. */
  stepAt(position) {
    return bisect(this.size - 1, (step) => this.position(step) >= position);
  }

  /** The first and the last row within two steps, or null if there is none. */
  snapped(first, last) {
    const hasRow = (step) => this.rows[step >> 3] & (1 << (step & 7));
    while (first <= last && !hasRow(first)) first++;
    while (first <= last && !hasRow(last)) last--;
    return first <= last ? [first, last] : null;
  }

  rowsAt(left, right) {
    const first = bisect(this.size, (step) => this.position(step) >= left);
    return this.snapped(first, bisect(this.size, (step) => this.position(step) > right) - 1);
  }

  /** The same for two times as people write them. Both ends are included. */
  rowsBetween(start, end) {
    const [from, to] = [this.parse(start), this.parse(end)];
    if (!from || !to) return null;
    return this.snapped(bisect(this.size, from.reached), bisect(this.size, to.passed) - 1);
  }
}

class NumberedTimeline extends Timeline {
  axis = "linear";

  constructor(packed) {
    super(packed);
    this.origin = packed.origin;
    this.stride = packed.stride;
    this.first = packed.first;
  }

  /** To twelve digits, as `Clock.times` has it. */
  position(step) {
    const number = this.origin + this.stride * (this.first + step);
    const scale = 10 ** clamp(11 - Math.floor(Math.log10(Math.abs(number))), 0, 15);
    return Math.round(number * scale) / scale;
  }

  text = (step) => String(this.position(step));
  shortText = this.text;
  hoverFormat = () => ".12~r";
  toAxis = Number;
  fromAxis = Number;

  parse(text) {
    const number = text.trim() ? Number(text) : NaN;
    if (Number.isNaN(number)) return null;
    return {
      reached: (step) => this.position(step) >= number,
      passed: (step) => this.position(step) > number,
    };
  }
}

/** Its positions are milliseconds on the series' own wall clock. */
class DatedTimeline extends Timeline {
  axis = "date";

  constructor(packed) {
    super(packed);
    this.runs = packed.runs.map((run) => ({
      ...run,
      wall: BigInt(run.wall),
      stride: BigInt(run.stride),
    }));
  }

  /** Nanoseconds on the wall clock, and the seconds by which that is ahead of UTC or null. */
  time(step) {
    const run = this.runs[bisect(this.runs.length, (i) => this.runs[i].step > step) - 1];
    return { wall: run.wall + run.stride * BigInt(step - run.step), offset: run.offset };
  }

  position(step) {
    return Number(this.time(step).wall / 1000n) / 1000;
  }

  text(step) {
    const { wall, offset } = this.time(step);
    const fraction = ((wall % SECOND) + SECOND) % SECOND;
    const whole = this.toAxis(Number((wall - fraction) / MILLISECOND)).slice(0, 19);
    const decimals = `.${String(fraction).padStart(9, "0")}`.replace(/\.?0+$/, "");
    if (offset === null) return whole + decimals;
    const ahead = this.toAxis(Math.abs(offset) * 1000).slice(11, offset % 60 ? 19 : 16);
    return `${whole}${decimals}${offset < 0 ? "-" : "+"}${ahead}`;
  }

  /** For people, who know the series' zone. */
  shortText(step) {
    return this.text(step)
      .replace(/[+-]\d\d:[\d:]+$/, "")
      .replace(/:00$/, "");
  }

  hoverFormat(stride) {
    return stride < 60_000 ? "%Y-%m-%d %H:%M:%S.%3f" : "%Y-%m-%d %H:%M";
  }

  // Plotly would read a number in the browser's zone, but it takes text as it stands.
  toAxis(position) {
    return new Date(position).toISOString().slice(0, -1).replace("T", " ");
  }

  fromAxis(text) {
    return Date.parse(`${text.replace(" ", "T")}${"0000-01-01T00:00:00".slice(text.length)}Z`);
  }

  /** Tests of whether a step has reached a time, and has passed it. A date is its whole day. */
  parse(text) {
    const [, date, hour, minute = "00", second = "00", decimals = "", zone] =
      TIME.exec(text.trim()) ?? [];
    const whole = `${date} ${(hour ?? "").padStart(2, "0")}:${minute}:${second}`;
    const position = this.fromAxis(whole);
    if (Number.isNaN(position) || !this.toAxis(position).startsWith(whole)) return null;
    const start = BigInt(position) * MILLISECOND + BigInt(decimals.padEnd(9, "0"));
    const end = hour ? start : start + 86_400n * SECOND - 1n;
    const ahead = zone && secondsAhead(zone);
    const inItsZone = (step) => {
      const { wall, offset } = this.time(step);
      return zone && offset !== null ? wall + BigInt(ahead - offset) * SECOND : wall;
    };
    return { reached: (step) => inItsZone(step) >= start, passed: (step) => inItsZone(step) > end };
  }
}

function secondsAhead(zone) {
  const [hours, minutes = 0, seconds = 0] = zone.slice(1).split(":").map(Number);
  return (zone[0] === "-" ? -1 : 1) * (3600 * hours + 60 * minutes + seconds);
}
