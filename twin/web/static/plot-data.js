// Unpacks the layout that plot_data.py writes.

const RANGES = ["measured", "predicted", "interval", "error", "errorInterval"];

export function unpack(text, Values = Float32Array) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Values(bytes.buffer);
}

const orNull = (value) => (Number.isFinite(value) ? value : null);

export class PlotData {
  constructor(view) {
    this.view = view;
    this.values = unpack(view.rows);
    this.width = this.values.length / view.ends_s.length;
    // Each point names its row; a hole in the data gets a point of its own, which breaks the lines.
    this.points = [];
    this.times = [];
    view.ends_s.forEach((end, row) => {
      if (end <= this.times.at(-1)) {
        // The publisher's clock stepped back: what it now overwrites cannot share the axis.
        const kept = this.times.findLastIndex((time) => time < view.starts_s[row]) + 1;
        this.points.length = this.times.length = kept;
      }
      if (view.starts_s[row] - this.times.at(-1) > 2 * view.row_s) {
        this.points.push(null);
        this.times.push(view.starts_s[row]);
      }
      this.points.push(row);
      this.times.push(end);
    });
  }

  column(index, sign = 1) {
    return this.points.map((row) =>
      row === null ? null : orNull(sign * this.values[row * this.width + index]),
    );
  }

  scores() {
    return this.column(0);
  }

  /** -log10 p of one band. */
  evidence(band) {
    return this.column(1 + band);
  }

  /** The upper and the lower end of one of RANGES. */
  range(name, channel) {
    const channels = this.view.channels.length;
    const lower = 1 + this.view.band_columns + RANGES.indexOf(name) * channels + channel;
    return [this.column(lower + RANGES.length * channels), this.column(lower, -1)];
  }

  /** The latest full-rate samples that end by `time`, with their times in seconds before their end. */
  closeUp(time, channel) {
    const found = this.view.close_ups.findLast((each) => each.end_s <= time + 1e-5) ?? this.view.close_ups[0];
    const values = found ? unpack(found.samples) : [];
    const channels = this.view.channels.length;
    const length = values.length / 4 / channels;
    const part = (index) =>
      Array.from({ length }, (_, i) => orNull(values[(index * length + i) * channels + channel]));
    const times = Array.from({ length }, (_, i) => (i - length) / this.view.rate_hz);
    return { end: found?.end_s, times, measured: part(0), predicted: part(1), low: part(2), high: part(3) };
  }
}
