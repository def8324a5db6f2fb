//! Writes metadata as MLIR attributes and locations.
#![allow(unused_variables)]

use std::io::{self, Write};

use crate::diag::Findings;
use crate::ir::{Body, GlobalId, MdId, MdValue, Module};
use crate::options::Options;
use crate::placement::Placed;
use crate::vocabulary::MdKind;

pub struct Plan<'m> {
    module: &'m Module<'m>,
}

impl<'m> Plan<'m> {
    pub fn new(module: &'m Module<'m>, options: &'m Options, written: &[GlobalId]) -> Self {
        Self { module }
    }
    pub fn write_aliases(
        &self,
        out: &mut (dyn Write + Send),
        findings: &mut Findings,
    ) -> io::Result<()> {
        Ok(())
    }
    pub fn write_trailer(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        Ok(())
    }
    pub fn location(&self, out: &mut Vec<u8>, location: Option<MdId>) {}
    pub fn function_location(&self, out: &mut Vec<u8>, function: GlobalId) {}
    pub fn global_location(&self, out: &mut Vec<u8>, global: GlobalId) {}
    pub fn global_expressions(&self, out: &mut Vec<u8>, global: GlobalId) -> bool {
        false
    }
    pub fn attachment(&self, out: &mut Vec<u8>, kind: MdKind, value: MdValue) -> bool {
        false
    }
    pub fn record(&self, out: &mut Vec<u8>, body: &Body<'_>, placed: &Placed) {}
    pub fn module_attributes(&self, out: &mut Vec<u8>) {}
    pub fn module_ops(&self, out: &mut Vec<u8>) {}
}
