//! Reads QR codes in pictures.

use std::io::Cursor;

use image::{
    GrayImage, ImageReader, Limits, Luma,
    imageops::{FilterType, resize, thumbnail},
};

/// Larger pictures are photographs, and would take tens of milliseconds each.
const PIXELS: u32 = 2_500_000;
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
    let decoded = reader.decode().ok()?;
    let picture = if decoded.color().has_alpha() {
        let picture = decoded.into_luma_alpha8();
        GrayImage::from_fn(width, height, |x, y| {
            let [grey, alpha] = picture.get_pixel(x, y).0.map(u16::from);
            Luma([255 - ((255 - grey) * alpha / 255) as u8])
        })
    } else {
        decoded.into_luma8()
    };
    Some(picture)
}

/// Whether some row crosses two of a code's corner squares, whose stripes are 1:1:3:1:1 wide. It
/// spares most pictures the full search, and refuses those tiled with corners to slow that down.
fn has_finder_patterns(picture: &GrayImage) -> bool {
    const MOST_CROSSINGS: usize = 1500;
    let is_corner = |stripes: &&[usize]| {
        let total: usize = stripes.iter().sum();
        stripes
            .iter()
            .zip([1, 1, 3, 1, 1])
            .all(|(&stripe, share)| (7 * stripe).abs_diff(share * total) * 2 <= total)
    };
    let mut stripes = Vec::new();
    let (mut crossings, mut most_in_a_row) = (0, 0);
    for row in picture.as_raw().chunks(picture.width() as usize).step_by(2) {
        stripes.clear();
        stripes.extend(
            row.chunk_by(|a, b| (*a < 128) == (*b < 128))
                .map(<[u8]>::len)
                .skip(usize::from(row[0] >= 128)),
        );
        let corners = stripes.windows(5).step_by(2).filter(is_corner).count();
        (crossings, most_in_a_row) = (crossings + corners, most_in_a_row.max(corners));
    }
    most_in_a_row >= 2 && crossings <= MOST_CROSSINGS
}
