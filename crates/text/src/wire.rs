//! Tesseract's binary serialisation: little-endian, unaligned, with a `u32` length before strings and vectors.

use crate::error::Error;

/// A number with a fixed little-endian form.
pub trait Scalar: Copy {
    /// Its size in bytes.
    const SIZE: usize;
    /// Reads it from exactly `SIZE` bytes.
    fn read(bytes: &[u8]) -> Self;
    /// Appends it to `out`.
    fn write(self, out: &mut Vec<u8>);
}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            const SIZE: usize = size_of::<Self>();

            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|i| bytes[i]))
            }

            fn write(self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }
        }
    )*};
}
scalars!(u8, i8, i16, u32, i32, i64, f32, f64);

/// Reads fields in order. A length is checked against the bytes that are left before anything is allocated for it.
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    /// Starts at the first of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Error> {
        let taken = self.rest().get(..count).ok_or(Error::Truncated(self.bytes.len()))?;
        self.position += count;
        Ok(taken)
    }

    /// Reads one number.
    pub fn get<T: Scalar>(&mut self) -> Result<T, Error> {
        self.take(T::SIZE).map(T::read)
    }

    /// Reads `count` numbers that have no length before them.
    pub fn array<T: Scalar>(&mut self, count: usize) -> Result<Vec<T>, Error> {
        let bytes = self.take(count.saturating_mul(T::SIZE))?;
        Ok(bytes.chunks_exact(T::SIZE).map(T::read).collect())
    }

    /// Reads a length, and then that many numbers.
    pub fn vector<T: Scalar>(&mut self) -> Result<Vec<T>, Error> {
        let count = self.get::<u32>()?;
        self.array(count as usize)
    }

    /// Reads a length, and then that many bytes.
    pub fn bytes(&mut self) -> Result<&'a [u8], Error> {
        let count = self.get::<u32>()?;
        self.take(count as usize)
    }

    /// Reads a length, and then that many bytes of UTF-8.
    pub fn string(&mut self) -> Result<&'a str, Error> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::Encoding)
    }
}

/// Appends fields in the forms that [`Reader`] reads.
pub trait Writer {
    /// Appends one number.
    fn put<T: Scalar>(&mut self, value: T);
    /// Appends a length, and then the numbers. A string is written as a vector of bytes.
    fn put_vector<T: Scalar>(&mut self, values: &[T]);
}

impl Writer for Vec<u8> {
    fn put<T: Scalar>(&mut self, value: T) {
        value.write(self);
    }

    fn put_vector<T: Scalar>(&mut self, values: &[T]) {
        self.put(values.len() as u32);
        for value in values {
            value.write(self);
        }
    }
}
