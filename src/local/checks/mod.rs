//! What is done to the JSON that goes into a file and comes out of it, whatever runs the file.

pub(super) mod ambiguity;
pub(super) mod schema;
mod shape;
pub(super) mod tokens;
pub(super) mod verbatim;
