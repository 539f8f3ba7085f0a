//! Cuts a random square out of a true page, distorts it, and works out what the network should say about it.

use std::f64::consts::TAU;

use ocrtrain_layout::{Bounds, Point};
use ocrtrain_nn::Line;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::maps::{CELL, CHANNELS, Channel, HEIGHT_UNITS, LINE_HEIGHT, STRIP};
use crate::text_line::Offset;
use crate::truth::{TrueLine, TruePage};

/// The cells along each side of a crop.
const SIDE: usize = STRIP / CELL;
/// The cells of a crop.
pub(crate) const CELLS: usize = SIDE * SIDE;
/// Lines that are lower than this, in pixels of the crop, are too close together for their baselines to be told apart.
const MIN_TRACED_HEIGHT: f64 = 11.0;
/// The cells near the end of a line count this many times as much, as they decide whether it joins its neighbour.
const END_EMPHASIS: f32 = 4.0;

/// Where the pixels of a crop lie on the page.
struct Warp {
    centre: Point,
    direction: Point,
    /// Pixels of the crop for each pixel of the page, downwards.
    scale: f64,
    /// How much wider than that the crop is.
    stretch: f64,
    /// The columns are shifted up and down by a wave with this amplitude, length and phase.
    wave: [f64; 3],
}

impl Warp {
    /// Most crops are nearly upright and of the size that the network works at. The others teach it to tell when a page
    /// is not.
    fn random(page: &TruePage, random: &mut ChaCha8Rng) -> Self {
        let octaves: f64 = match random.random_range(0..100) {
            0..72 => random.random_range(-0.4..0.4),
            72..88 => random.random_range(-2.4..-0.4),
            _ => random.random_range(0.4..2.0),
        };
        let scale = LINE_HEIGHT / page.line_height * octaves.exp2();
        let max_tilt = *[1.5, 1.5, 1.5, 1.5, 3.0, 3.0, 3.0, 8.0, 8.0, 45.0].choose(random).unwrap_or(&0.0);
        let turn = match random.random_range(0..100) {
            0..84 => 0.0,
            84..88 => 90.0,
            88..92 => 270.0,
            _ => 180.0,
        };
        let amplitude = if random.random_bool(0.25) { random.random_range(0.0..12.0) } else { 0.0 };

        let anywhere = Point {
            x: random.random::<f64>() * page.pyramid.width as f64,
            y: random.random::<f64>() * page.pyramid.height as f64,
        };
        let on_a_line = page.lines.choose(random).map_or(anywhere, |line| {
            let [start, end] = line.shape.ends();
            // Half of these lie at an end.
            start.towards(end, random.random_range(-0.5..1.5f64).clamp(0.0, 1.0))
        });
        let jitter =
            Point { x: random.random_range(-0.4..0.4), y: random.random_range(-0.4..0.4) } * (STRIP as f64 / scale);
        Self {
            centre: if random.random_bool(0.2) { anywhere } else { on_a_line + jitter },
            direction: Point::at_degrees(turn + random.random_range(-max_tilt..max_tilt)),
            scale,
            stretch: random.random_range(-0.3..0.3f64).exp2(),
            wave: [amplitude, random.random_range(500.0..1200.0), random.random_range(0.0..TAU)],
        }
    }

    fn to_page(&self, x: f64, y: f64) -> Point {
        let [amplitude, length, phase] = self.wave;
        let middle = STRIP as f64 / 2.0;
        let shifted =
            Point { x: (x - middle) / self.stretch, y: y - middle + amplitude * (TAU * x / length + phase).sin() };
        self.centre + (shifted * self.scale.recip()).to_page(self.direction)
    }
}

pub(crate) fn random_crop(page: &TruePage, random: &mut ChaCha8Rng) -> Line {
    let warp = Warp::random(page, random);
    let down = warp.to_page(0.0, 1.0) - warp.to_page(0.0, 0.0);
    let mut pixels = page.pyramid.columns((STRIP, STRIP), |x| warp.to_page(x, 0.0), down);
    relight(&mut pixels, random);
    Line { pixels, labels: Vec::new(), targets: targets(page, &warp), seed: random.random() }
}

/// Changes the contrast, sheds uneven light, adds noise, and now and then makes a negative.
fn relight(pixels: &mut [f32], random: &mut ChaCha8Rng) {
    let contrast = random.random_range(-1.3..0.6f32).exp2();
    let paper = random.random_range(0.7..1.3f32);
    let shading = if random.random_bool(0.25) { 1.0 / STRIP as f32 } else { 0.0 };
    let [across, down] = [(); 2].map(|()| shading * random.random_range(-1.0..0.4f32));
    let noise = if random.random_bool(0.3) { contrast * random.random_range(0.0..0.25f32) } else { 0.0 };
    let grain: Vec<f32> = (0..4 * STRIP).map(|_| noise * random.random_range(-1.0..1.0f32)).collect();
    let sign = if random.random_bool(0.04) { -1.0 } else { 1.0 };
    for (x, column) in pixels.chunks_exact_mut(STRIP).enumerate() {
        let grain = &grain[random.random_range(0..3 * STRIP)..];
        for (y, (pixel, grain)) in column.iter_mut().zip(grain).enumerate() {
            *pixel = sign * (paper + (*pixel - 1.0) * contrast + x as f32 * across + y as f32 * down + grain);
        }
    }
}

/// The target and the weight of each output of a cell.
#[derive(Clone, Copy)]
struct Targets {
    outputs: [[f32; 2]; CHANNELS],
    /// How far the baseline is of the line that the outputs describe.
    distance: f64,
}

impl Targets {
    fn empty() -> Self {
        let mut empty = Self { outputs: [[0.0; 2]; CHANNELS], distance: f64::INFINITY };
        empty.set(Channel::Baseline, 0.0, 1.0);
        empty.set(Channel::End, 0.0, 1.0);
        empty.set(Channel::Text, 0.0, 0.2);
        empty
    }

    fn set(&mut self, channel: Channel, target: f64, weight: f32) {
        self.outputs[channel as usize] = [target as f32, weight];
    }

    fn raise(&mut self, channel: Channel, target: f64, weight: f32) {
        let [old_target, old_weight] = self.outputs[channel as usize];
        self.set(channel, target.max(old_target.into()), weight.max(old_weight));
    }

    /// Takes a line into account. `offset` is that of the cell, and `heights` are the line's, in pixels of the crop.
    fn add(&mut self, line: &TrueLine, degrees: f64, [ascent, descent]: [f64; 2], Offset { beyond, below }: Offset) {
        let height = ascent + descent;
        let (is_sideways, is_upside_down) = ((45.0..135.0).contains(&degrees.abs()), degrees.abs() >= 135.0);
        let is_within = beyond < 0.0 && (-ascent..descent).contains(&below);
        if is_upside_down || (height < MIN_TRACED_HEIGHT && !is_sideways) {
            if beyond < height / 2.0 && below.abs() < height {
                self.set(Channel::Baseline, 0.0, 0.0);
                self.set(Channel::End, 0.0, 0.0);
            }
        } else if !is_sideways {
            let spread = (height / 10.0).clamp(2.2, 6.0);
            let bell = |distance: f64| (-0.5 * (distance / spread).powi(2)).exp();
            let is_near_end = beyond.abs() < height / 2.0 && below.abs() < 2.0 * spread;
            let weight = if is_near_end { END_EMPHASIS } else { 1.0 };
            self.raise(Channel::Baseline, bell(below) * (0.5 - beyond / CELL as f64).clamp(0.0, 1.0), weight);
            self.raise(Channel::End, bell(below / 1.5) * bell((beyond - 1.5 * spread) / 1.3), weight);
        }
        if is_within && below.abs() < self.distance {
            self.distance = below.abs();
            let [ascent_unit, descent_unit] = HEIGHT_UNITS;
            let weight = if below.abs() < CELL as f64 { 3.0 } else { 0.7 };
            self.set(Channel::Text, 1.0, 0.2);
            self.set(Channel::Ascent, ascent / (ascent + ascent_unit), weight);
            self.set(Channel::Descent, descent / (descent + descent_unit), weight / 2.0);
            self.set(Channel::Sideways, is_sideways.into(), 0.2);
            let is_legible = !is_sideways && height >= MIN_TRACED_HEIGHT;
            self.set(Channel::UpsideDown, is_upside_down.into(), if is_legible { 0.4 } else { 0.0 });
            let weight = if is_legible && line.is_right_to_left.is_some() { 0.15 } else { 0.0 };
            self.set(Channel::RightToLeft, line.is_right_to_left.unwrap_or(false).into(), weight);
        }
    }
}

fn targets(page: &TruePage, warp: &Warp) -> Vec<[f32; 2]> {
    let middle_of = |index: usize| (index as f64 + 0.5) * CELL as f64;
    let centres: Vec<Point> =
        (0..CELLS).map(|cell| warp.to_page(middle_of(cell / SIDE), middle_of(cell % SIDE))).collect();
    let covered = Bounds::of(&centres);
    let mut cells = vec![Targets::empty(); CELLS];
    for line in page.lines.iter().filter(|line| line.shape.reach().overlaps(&covered)) {
        let (reach, axes) = (line.shape.reach(), line.shape.axes());
        let degrees = axes.direction.to_line(warp.direction).degrees();
        let heights = [line.shape.ascent, line.shape.descent].map(|height| height * warp.scale);
        for (cell, &centre) in cells.iter_mut().zip(&centres).filter(|&(_, &centre)| reach.contains(centre)) {
            let Offset { beyond, below } = axes.offset(centre);
            cell.add(
                line,
                degrees,
                heights,
                Offset { beyond: beyond * warp.scale * warp.stretch, below: below * warp.scale },
            );
        }
    }
    cells.into_iter().flat_map(|cell| cell.outputs).collect()
}
