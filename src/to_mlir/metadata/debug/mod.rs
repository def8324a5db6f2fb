//! Debug nodes as attributes.
//!
//! LLVM's nodes form a graph with cycles, and attributes cannot. So:
//!
//! 1. `graph` keeps the nodes and references that the dialect has a form for;
//! 2. `components` finds the cycles;
//! 3. `unroll` turns each into attributes with back edges, copying as few nodes as it can;
//! 4. `shorten` has that done again with less, if an older release could not write the result;
//! 5. `describe` makes the record of each attribute, and `losses` counts what is left out.

mod components;
mod cycle;
mod describe;
mod form;
mod graph;
mod losses;
mod shorten;
#[cfg(test)]
mod tests;
mod unroll;

pub use form::{Forms, key_of, row_of};
pub use losses::Tally;
pub use unroll::AttrId;

use std::sync::Arc;

use super::alias;
use super::separator::Separators;
use crate::ir::{Arena, Entity, MdId, Metadata, Module, NodeKind};
use crate::legalize::debug::loss::Subjects;
use crate::mlir::metadata::{Alias, FileName};
use crate::options::Options;
use crate::parallel;
use crate::vocabulary::{DiField, DiKind};
use components::Components;
use graph::{Graph, VertexId};
use unroll::{Attributes, Role, family_of};

/// What a location needs to know of its scope.
#[derive(Clone, Copy)]
pub struct Scope<'d> {
    pub attribute: AttrId,
    pub subprogram: AttrId,
    /// Whether `attribute` reaches `subprogram` by a back edge, so that it must be named first.
    pub is_open: bool,
    pub file: &'d FileName<'d>,
}

/// All the debug nodes that have a form, before it is known which are used.
pub struct Survey<'m> {
    forms: Forms<'m>,
    graph: Graph,
}

impl<'m> Survey<'m> {
    pub fn new(module: &'m Module<'m>, options: &Options) -> Self {
        let forms = Forms::new(module, options);
        Self { graph: Graph::new(&forms), forms }
    }
}

/// The attribute that operations name for each node, if there is one.
pub struct Roots {
    vertices: Arc<Vec<Option<VertexId>>>,
    attributes: Arena<VertexId, Option<AttrId>>,
}

impl Roots {
    #[inline]
    pub fn alias(&self, metadata: &Metadata<'_>, node: MdId) -> Option<Alias> {
        let NodeKind::Di(kind) = metadata.kind(node) else { return None };
        Some(alias(family_of(kind), self.attributes[self.vertices[node.index()]?]?))
    }
}

pub struct DebugInfo<'m> {
    forms: Forms<'m>,
    graph: Graph,
    attributes: Attributes,
    separators: Separators,
    subjects: Subjects,
    /// For each local scope, its file's name in `file_names`.
    files: Arena<VertexId, u32>,
    file_names: Vec<FileName<'m>>,
}

impl<'m> DebugInfo<'m> {
    /// `roots` are the scopes, variables, labels and global expressions that operations name.
    /// `in_loops` are the scopes that loop annotations hold, once for each time.
    pub fn new(
        Survey { forms, graph }: Survey<'m>,
        options: &Options,
        roots: &[MdId],
        in_loops: &[MdId],
    ) -> Self {
        let (module, whole) = (forms.module, graph.with_roots(roots));
        let spare = options.mlir_version.spells_out_attributes().then(|| whole.clone());
        let (mut graph, mut attributes, mut separators) = unroll(module, options, whole);
        if let Some(whole) = spare {
            for level in shorten::LEVELS {
                if shorten::fits(&forms, &graph, &attributes, in_loops) {
                    break;
                }
                let short = shorten::shorten(&forms, &whole, level);
                (graph, attributes, separators) = unroll(module, options, short);
            }
        }

        let mut file_names = vec![FileName::new(b"")];
        let mut files = Arena::filled(0, graph.vertices.len());
        for (id, vertex) in graph.vertices.iter().filter(|(_, v)| v.kind == DiKind::File) {
            let name = module.metadata.di(vertex.node).map(|file| file.get(DiField::Filename));
            files[id] = file_names.len() as u32;
            file_names
                .push(FileName::new(name.and_then(|n| module.md_text(n)).unwrap_or_default()));
        }
        for &id in &graph.roots {
            if let Some(file) = graph.target(id, DiField::File) {
                files[id] = files[file];
            }
        }
        Self {
            forms,
            graph,
            attributes,
            separators,
            subjects: Subjects::default(),
            files,
            file_names,
        }
    }

    pub fn attribute_count(&self) -> usize {
        self.attributes.all.len()
    }

    pub fn roots(&self) -> Roots {
        Roots {
            vertices: Arc::clone(&self.graph.by_node),
            attributes: self.attributes.named.clone(),
        }
    }

    /// Each node that has an attribute, with the one that operations name if they name any. Where
    /// bytecode spells each attribute out in full, only those that operations name.
    pub fn named_attributes(&self) -> impl Iterator<Item = (MdId, AttrId)> {
        let originals = self.attributes.all.iter().filter(|(_, it)| it.role == Role::Original);
        originals.filter_map(|(id, attribute)| {
            let vertex = &self.graph.vertices[attribute.vertex];
            (vertex.is_used || !self.forms.version.spells_out_attributes())
                .then(|| (vertex.node, self.attributes.named[attribute.vertex].unwrap_or(id)))
        })
    }

    /// `None` unless `root` is a subprogram or a block of one.
    #[inline(always)]
    pub fn scope(&self, root: MdId) -> Option<Scope<'_>> {
        let id = self.graph.find(root)?;
        let vertex = &self.graph.vertices[id];
        let subprogram =
            self.attributes.named[vertex.owner.filter(|_| vertex.is_local_scope())?]?;
        let attribute = self.attributes.named[id]?;
        let is_open = self.attributes.closed[id] != Some(attribute);
        Some(Scope {
            attribute,
            subprogram,
            is_open,
            file: &self.file_names[self.files[id] as usize],
        })
    }

    /// The file of a local scope.
    pub fn file_of(&self, scope: AttrId) -> Option<AttrId> {
        let file = self.graph.target(self.attributes.all[scope].vertex, DiField::File)?;
        self.attributes.closed[file]
    }

    #[inline]
    pub fn alias(&self, attribute: AttrId) -> Alias {
        alias(self.attributes.families[attribute], attribute)
    }
}

fn unroll(
    module: &Module<'_>,
    options: &Options,
    mut graph: Graph,
) -> (Graph, Attributes, Separators) {
    let mut components = Components::new(&graph);
    if graph.separate_subprograms(&components, options.mlir_version) {
        components = Components::new(&graph);
    }
    graph.forget_unreached(&components);
    let (attributes, separators) = parallel::join(
        || Attributes::new(&graph, &components, options),
        || separate_blocks(module, &graph, &components),
    );
    (graph, attributes, separators)
}

fn separate_blocks(module: &Module<'_>, graph: &Graph, components: &Components) -> Separators {
    let reached = components.members().iter().map(|&id| &graph.vertices[id]);
    let blocks = reached.filter(|it| it.kind == DiKind::LexicalBlock).map(|it| it.node);
    let blocks = Vec::from_iter(blocks.filter(|&node| module.metadata.is_distinct(node)));
    Separators::new(&blocks, |node| {
        let block = module.metadata.di(node)?;
        let place = [DiField::Line, DiField::Column].map(|key| block.small(key));
        Some((block.node(DiField::Scope), block.node(DiField::File), place))
    })
}
