//! How a module flag behaves when modules are linked.

pub const ERROR: i128 = 1;
pub const REQUIRE: i128 = 3;
pub const OVERRIDE: i128 = 4;
pub const APPEND: i128 = 5;
pub const APPEND_UNIQUE: i128 = 6;
pub const MAX: i128 = 7;
pub const MIN: i128 = 8;
