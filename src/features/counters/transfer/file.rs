//! Reading the rows of a file to import, as a stream. Its header says what separates the cells, and which they are.

use super::header::{Header, Row};
use super::lines::Lines;
use crate::error::{Error, Result};
use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::fs::{MemfdFlags, memfd_create};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The header is looked for in this much of the file's start.
const MAX_BYTES_TO_THE_HEADER: u64 = 64 << 10;

pub struct CountsFile {
    file: File,
    pub path: PathBuf,
}

impl CountsFile {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = path
            .metadata()
            .map_err(|cause| Error::file("read", path, cause))?;
        if !metadata.is_file() {
            return Err(Error::File(format!(
                "{} is no regular file, and is read twice; save it to one first",
                path.display()
            )));
        }
        Ok(Self {
            file: File::open(path).map_err(|cause| Error::file("read", path, cause))?,
            path: path.into(),
        })
    }

    /// Imports from memory. For a web request, which may not name a file: `open_basedir` would not apply to it.
    pub fn holding(text: &[u8]) -> Result<Self> {
        let path = PathBuf::from("the text to import");
        let write = || {
            let mut file = File::from(memfd_create("tally import", MemfdFlags::CLOEXEC)?);
            file.write_all(text).map(|()| file)
        };
        let file = write().map_err(|cause| Error::file("keep", &path, cause))?;
        Ok(Self { file, path })
    }

    /// Changes when the file does.
    pub fn version(&self) -> Result<(u64, Option<std::time::SystemTime>)> {
        let metadata = self
            .file
            .metadata()
            .map_err(|cause| self.unreadable(cause))?;
        Ok((metadata.len(), metadata.modified().ok()))
    }

    /// Visits each row, from the first. A bad one ends that, with an error that names its line.
    pub fn each_row(&self, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let header = self.header()?;
        let lines = Lines::of(self.text()?);
        let mut reader = cells_of(lines, header.delimiter);
        let mut record = ByteRecord::new();
        while reader
            .read_byte_record(&mut record)
            .map_err(|cause| self.unreadable(cause.into()))?
        {
            let line = reader.get_mut().end_row();
            if line <= header.line {
                continue;
            }
            if let Some(row) = header
                .row(&record)
                .map_err(|why| self.bad_line(line, &why))?
            {
                visit(row)?;
            }
        }
        Ok(())
    }

    /// The file from its start. A byte order mark is dropped, and says how to decode the rest.
    fn text(&self) -> Result<impl BufRead> {
        (&self.file)
            .rewind()
            .map_err(|cause| self.unreadable(cause))?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.utf8_passthru(true).strip_bom(true);
        Ok(BufReader::with_capacity(
            64 << 10,
            decoder.build(&self.file),
        ))
    }

    /// The first line that names a key and hits, by any delimiter. Any lines above it are a title.
    fn header(&self) -> Result<Header> {
        let mut record = ByteRecord::new();
        for delimiter in DELIMITERS {
            let start = self.text()?.take(MAX_BYTES_TO_THE_HEADER);
            let mut reader = cells_of(Lines::of(start), delimiter);
            while reader
                .read_byte_record(&mut record)
                .map_err(|cause| self.unreadable(cause.into()))?
            {
                let line = reader.get_mut().end_row();
                if let Some(header) =
                    Header::of(&record, delimiter, line).map_err(|why| self.bad_line(line, &why))?
                {
                    return Ok(header);
                }
            }
        }
        Err(Error::File(format!(
            "{} has no header that names the columns key and hits, as in key,day,hits; nothing was imported",
            self.path.display()
        )))
    }

    fn unreadable(&self, cause: std::io::Error) -> Error {
        Error::file("read", &self.path, cause)
    }

    fn bad_line(&self, line: u64, why: &str) -> Error {
        Error::File(format!(
            "{}, line {line}: {why}; nothing was imported",
            self.path.display()
        ))
    }
}

fn cells_of<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter);
    builder.from_reader(text)
}
