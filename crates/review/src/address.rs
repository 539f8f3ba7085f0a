//! The port and the secret path at which a folder is reviewed.
//!
//! Every account on a machine can reach its loopback address, so the secret is all that keeps them out. Both parts are
//! remembered in the user's cache folder: an open page then goes on when the server is started again, and the browser
//! still has what was typed there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use ocrtrain_job::{About, Result};

const USUAL_PORT: u16 = 8417;
const SECRET_BYTES: usize = 16;

pub(crate) struct Address {
    pub listener: TcpListener,
    pub port: u16,
    secret: String,
}

impl Address {
    /// `folder_id` stands for the folder. `port` is the one that was asked for, or 0 for any.
    pub fn open(folder_id: &str, port: Option<u16>) -> Result<Self> {
        let file = ocrtrain_device::cache_folder().map(|cache| cache.join("review").join(folder_id));
        let remembered = file.as_deref().and_then(recall);
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match port {
            Some(port @ 1..) => {
                bind(port).about(format_args!("cannot listen on port {port}, so choose another --port"))?
            }
            _ => {
                let usual = (port.is_none() && !file.as_deref().is_some_and(is_usual_port_taken)).then_some(USUAL_PORT);
                let preferred = remembered.iter().map(|&(port, _)| port).chain(usual);
                preferred
                    .map(bind)
                    .find(Result::is_ok)
                    .unwrap_or_else(|| bind(0))
                    .about("cannot listen on the loopback address")?
            }
        };
        let secret = match remembered {
            Some((_, secret)) => secret,
            None => new_secret()?,
        };
        let address = Self { port: listener.local_addr()?.port(), listener, secret };
        // Without a cache folder, each start has an address of its own.
        let _ = file.map(|file| address.remember(&file));
        Ok(address)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secret)
    }

    /// What follows the secret in a request's path, if it has the secret. The time does not show how much of it fits.
    pub fn within<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (given, rest) = path.strip_prefix('/')?.split_once('/')?;
        let difference = given.bytes().zip(self.secret.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b));
        (given.len() == self.secret.len() && difference == 0).then_some(rest)
    }

    fn remember(&self, file: &Path) -> io::Result<()> {
        fs::create_dir_all(file.with_file_name(""))?;
        let _ = fs::remove_file(file);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(file)?;
        if is_private(&file.metadata()?) { write!(file, "{} {}", self.port, self.secret) } else { Ok(()) }
    }
}

fn new_secret() -> Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).map_err(io::Error::other).about("cannot make a secret address")?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn recall(file: &Path) -> Option<(u16, String)> {
    let text = file.metadata().is_ok_and(|metadata| is_private(&metadata)).then(|| fs::read_to_string(file).ok())??;
    let (port, secret) = text.split_once(' ')?;
    let is_secret = secret.len() == 2 * SECRET_BYTES && secret.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some((port.parse().ok().filter(|_| is_secret)?, secret.into()))
}

/// Whether any folder has it. Two that shared a port could not both keep it, and a browser stores typing by the port.
fn is_usual_port_taken(file: &Path) -> bool {
    let files = fs::read_dir(file.with_file_name("")).into_iter().flatten().flatten();
    files.filter_map(|entry| recall(&entry.path())).any(|(port, _)| port == USUAL_PORT)
}

/// Some file systems let everybody read every file. On Windows, the cache folder is in the user's own profile.
fn is_private(_metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&_metadata.permissions()) & 0o077 == 0;
    #[cfg(not(unix))]
    true
}
