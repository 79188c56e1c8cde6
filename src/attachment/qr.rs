//! Reads QR codes in pictures.

use std::io::Cursor;

use image::{
    GrayImage, ImageReader, Limits, Rgba,
    imageops::{FilterType, resize, thumbnail},
};

/// Larger pictures are photographs, and would take tens of milliseconds each.
const PIXELS: u32 = 4_000_000;
const SMALLEST_SIDE: u32 = 50;
const LONGEST_SIDE_SEARCHED: u32 = 1200;

/// For all of a message's pictures together.
const PIXEL_BUDGET: u64 = 12_000_000;

#[derive(Default)]
pub struct Scanner {
    pub codes: Vec<String>,
    pixels: u64,
}

impl Scanner {
    pub fn is_spent(&self) -> bool {
        self.pixels >= PIXEL_BUDGET
    }

    /// A PNG, JPEG or GIF, which is fetched only if there is budget left.
    pub fn scan_file<T: AsRef<[u8]>>(&mut self, file: impl FnOnce() -> Option<T>) {
        if !self.is_spent()
            && let Some(picture) = file().and_then(|file| on_white(file.as_ref(), &mut self.pixels))
        {
            self.search(picture);
        }
    }

    pub fn scan(&mut self, picture: GrayImage) {
        if !self.is_spent() {
            self.pixels += picture.len() as u64;
            self.search(picture);
        }
    }

    fn search(&mut self, picture: GrayImage) {
        let (width, height) = picture.dimensions();
        let picture = match width.max(height) {
            // With a pixel for each square of the code, a PDF leaves the enlarging to its reader.
            ..=100 => resize(&picture, 4 * width, 4 * height, FilterType::Nearest),
            side if side <= LONGEST_SIDE_SEARCHED => picture,
            side => {
                let shrink = side.div_ceil(LONGEST_SIDE_SEARCHED);
                thumbnail(&picture, (width / shrink).max(1), (height / shrink).max(1))
            }
        };
        if has_finder_patterns(&picture) {
            self.pixels += PIXEL_BUDGET / 20;
            let (width, height) = (picture.width() as usize, picture.height() as usize);
            let mut prepared =
                rqrr::PreparedImage::prepare_from_greyscale(width, height, |x, y| {
                    picture.as_raw()[y * width + x]
                });
            self.codes.extend(
                prepared
                    .detect_grids()
                    .iter()
                    .take(4)
                    .filter_map(|grid| Some(grid.decode().ok()?.1)),
            );
        }
    }
}

/// In grey, as it looks on a white page.
fn on_white(bytes: &[u8], pixels_spent: &mut u64) -> Option<GrayImage> {
    let reader = || ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok();
    let (width, height) = reader()?.into_dimensions().ok()?;
    if width.min(height) < SMALLEST_SIDE || width.checked_mul(height)? > PIXELS {
        return None;
    }
    *pixels_spent += u64::from(width * height);
    let (mut reader, mut limits) = (reader()?, Limits::default());
    limits.max_alloc = Some(u64::from(PIXELS) * 16);
    reader.limits(limits);
    let picture = reader.decode().ok()?.into_rgba8();
    let grey = |pixel: &Rgba<u8>| {
        let [red, green, blue, alpha] = pixel.0.map(u16::from);
        255 - ((255 - (red + 2 * green + blue) / 4) * alpha / 255) as u8
    };
    GrayImage::from_raw(width, height, picture.pixels().map(grey).collect())
}

/// Whether the picture has a code's three corner squares, whose stripes are 1:1:3:1:1 wide both
/// across and down. It spares most pictures the full search, and refuses those that are tiled
/// with such squares to slow that down.
fn has_finder_patterns(picture: &GrayImage) -> bool {
    const MOST_CROSSINGS: usize = 1500;
    let (width, pixels) = (picture.width() as usize, picture.as_raw());
    let mut crossings = 0;
    let mut column = Vec::new();
    for (y, row) in pixels.chunks(width).enumerate().step_by(2) {
        for (x, size) in corner_centres(row) {
            column.clear();
            column.extend(
                pixels[x..].iter().step_by(width).take(y + size).skip(y.saturating_sub(size)),
            );
            crossings += usize::from(
                corner_centres(&column)
                    .iter()
                    .any(|&(_, height)| height.abs_diff(size) * 4 <= size),
            );
            if crossings > MOST_CROSSINGS {
                return false;
            }
        }
    }
    crossings >= 3
}

/// The middle and size of each run of dark and light stripes that is 1:1:3:1:1 wide.
fn corner_centres(line: &[u8]) -> Vec<(usize, usize)> {
    let (mut found, mut stripes, mut end) = (Vec::new(), [0; 5], 0);
    for stripe in line.chunk_by(|a, b| (*a < 128) == (*b < 128)) {
        stripes.rotate_left(1);
        stripes[4] = stripe.len();
        end += stripe.len();
        let size: usize = stripes.iter().sum();
        let fits =
            |(&width, share): (&usize, usize)| (7 * width).abs_diff(share * size) * 2 <= size;
        if stripe[0] < 128 && stripes.iter().zip([1, 1, 3, 1, 1]).all(fits) {
            found.push((end - size / 2 - 1, size));
        }
    }
    found
}
