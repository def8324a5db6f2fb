//! Every intrinsic of LLVM 22 that belongs to no target, and those of NVVM that have an operation.
//!
//! A row is a signature (see [`super::signature`]), the names that share it, and what is special
//! about their operations, which `mlir::dialect` has. `tests/intrinsics.rs` holds it to the real tools.

use super::{Family, Traits};
use crate::vocabulary::release::MlirVersion::V20;
use crate::vocabulary::release::Releases;

const ALL: Releases = Releases::ALL;

const fn row(signature: &'static str, names: &'static str) -> Family {
    Family::new(signature, names)
}

#[rustfmt::skip]
pub static FAMILIES: [Family; 262] = [
    // Floating-point arithmetic.
    row("Float (0)", "ceil cos exp exp2 fabs floor log log10 log2 nearbyint rint round roundeven sin
        sqrt trunc cosh sinh tanh acos asin atan exp10 tan arithmetic.fence canonicalize"),
    row("Float (0 0)", "copysign maximum maxnum minimum minnum pow"),
    row("Float (0 0)", "atan2 maximumnum minimumnum").since(20),
    row("Float (0 0 0)", "fma fmuladd"),
    row("Float (0 Int)", "powi ldexp").scalar(1, ALL),
    row("Float Int (0)", "frexp"),
    row("0 0 (Float)", "sincos").since(20),
    row("0 0 (Float)", "modf sincospi").since(21),
    row("Int (Float)", "llrint lrint lround").scalar(0, ALL.until(V20)),
    row("Int (Float)", "llround").scalar(0, ALL),
    row("Int (Float)", "fptosi.sat fptoui.sat"),
    row("m0 (Float i32!=bit)", "is.fpclass"),
    row("Float (i16)", "convert.from.fp16"),
    row("i16 (Float)", "convert.to.fp16"),
    row("Float (Float md)", "fptrunc.round"),

    // Integer arithmetic.
    row("Int (0)", "bitreverse bswap ctpop"),
    row("Int (0 i1!=is_int_min_poison)", "abs"),
    row("Int (0 i1!=is_zero_poison)", "ctlz cttz"),
    row("Int (0 0)", "sadd.sat smax smin sshl.sat ssub.sat uadd.sat umax umin ushl.sat usub.sat"),
    row("Int (0 0)", "clmul").since(22),
    row("Int (0 0 0)", "fshl fshr"),
    row("Int (Int 1)", "scmp ucmp"),
    row("Int m0 (0 0)", "sadd.with.overflow smul.with.overflow ssub.with.overflow uadd.with.overflow
        umul.with.overflow usub.with.overflow"),
    row("Int (0 0 i32!)", "sdiv.fix sdiv.fix.sat smul.fix smul.fix.sat udiv.fix udiv.fix.sat
        umul.fix umul.fix.sat"),

    // The floating-point environment.
    row("Float (Float md=roundingmode md=fpExceptionBehavior)",
        "experimental.constrained.fptrunc").with(Traits::STRICT_FP),
    row("Float (Int md=roundingmode md=fpExceptionBehavior)", "experimental.constrained.sitofp
        experimental.constrained.uitofp").with(Traits::STRICT_FP),
    row("Float (Float md=fpExceptionBehavior)",
        "experimental.constrained.fpext").with(Traits::STRICT_FP),
    row("Float (0 0 md=roundingmode md=fpExceptionBehavior)", "experimental.constrained.fadd
        experimental.constrained.fdiv experimental.constrained.fmul experimental.constrained.frem
        experimental.constrained.fsub").with(Traits::STRICT_FP),
    row("Float (0 0 0 md=roundingmode md=fpExceptionBehavior)", "experimental.constrained.fma
        experimental.constrained.fmuladd").with(Traits::STRICT_FP),
    row("Int ()", "get.fpenv get.fpmode"),
    row("(Int)", "set.fpenv set.fpmode"),
    row("()", "reset.fpenv reset.fpmode"),
    row("i32 ()", "get.rounding"),
    row("(i32)", "set.rounding"),

    // Memory.
    row("(Ptr Ptr Size i1!=isVolatile)", "memcpy memmove").with(Traits::FOR_PASSES),
    row("(Ptr Ptr Size=len i1!=isVolatile)", "memcpy.inline").with(Traits::FOR_PASSES),
    row("(Ptr i8 Size i1!=isVolatile)", "memset").with(Traits::FOR_PASSES),
    row("(Ptr i8 Size=len i1!=isVolatile)", "memset.inline").with(Traits::FOR_PASSES),
    row("(Ptr Ptr Size i32!)", "memcpy.element.unordered.atomic memmove.element.unordered.atomic"),
    row("(Ptr i8 Size i32!)", "memset.element.unordered.atomic"),
    row("(Ptr Any Size i1!)", "experimental.memset.pattern").since(20),
    row("(Ptr)", "lifetime.end lifetime.start").with(Traits::FOR_PASSES).with(Traits::ONCE_SIZED),
    row("ptr (i64!=size Ptr)", "invariant.start").with(Traits::FOR_PASSES),
    row("(ptr i64!=size Ptr)", "invariant.end").with(Traits::FOR_PASSES),
    row("Ptr (0)", "launder.invariant.group strip.invariant.group").with(Traits::FOR_PASSES),
    row("(md=scope)", "experimental.noalias.scope.decl"),
    row("(Ptr i32!=rw i32!=hint i32!=cache)", "prefetch"),
    row("Ptrs (0 Int)", "ptrmask"),
    row("Ptr (0)", "threadlocal.address").with(Traits::FOR_PASSES),
    row("Int (Ptr i1! i1! i1!)", "objectsize"),
    row("ptr (ptr Int)", "load.relative"),
    row("Ptr (Ptr i32! i32!)", "preserve.array.access.index preserve.struct.access.index"),
    row("Ptr (Ptr i32!)", "preserve.union.access.index"),
    row("ptr (ptr)", "preserve.static.offset"),
    row("Ptr (0 i64 i1!)", "protected.field.ptr").since(22),
    row("i64 (i64 i32! i64)", "ptrauth.auth ptrauth.sign"),
    row("i64 (i64 i64)", "ptrauth.blend ptrauth.sign.generic"),
    row("i64 (i64 i32! i64 i32! i64)", "ptrauth.resign"),
    row("i64 (i64 i32!)", "ptrauth.strip"),

    // The stack and the machine.
    row("Ptr ()", "stacksave").with(Traits::FOR_PASSES),
    row("(Ptr)", "stackrestore va_end va_start").with(Traits::FOR_PASSES),
    row("(Ptr 0)", "va_copy").with(Traits::FOR_PASSES),
    row("Ptr ()", "addressofreturnaddress sponentry thread.pointer"),
    row("Ptr ()", "stackaddress").since(22),
    row("Ptr (i32!)", "frameaddress"),
    row("ptr (i32!)", "returnaddress"),
    row("ptr ()", "localaddress stackguard swift.async.context.addr"),
    row("(ptr ptr)", "clear_cache stackprotector"),
    row("(...)", "localescape"),
    row("ptr (ptr ptr i32!)", "localrecover"),
    row("Int ()", "get.dynamic.area.offset"),
    row("i64 ()", "readcyclecounter readsteadycounter"),
    row("(ptr ptr ptr)", "init.trampoline"),
    row("ptr (ptr)", "adjust.trampoline"),
    row("token (i32)", "call.preallocated.setup"),
    row("ptr (token i32)", "call.preallocated.arg"),
    row("(token)", "call.preallocated.teardown"),
    row("Any (0)", "callbr.landingpad"),
    row("(...)", "icall.branch.funnel"),
    row("(Int)", "set.loop.iterations"),
    row("Int (0)", "start.loop.iterations"),
    row("i1 (Int)", "loop.decrement test.set.loop.iterations"),
    row("Int i1 (0)", "test.start.loop.iterations"),
    row("Int (0 0)", "loop.decrement.reg"),

    // Hints, annotations and traps.
    row("(i1)", "assume"),
    row("Int (0 0)", "expect").scalar(0, ALL),
    row("Int (0 0 f64!=prob)", "expect.with.probability").scalar(0, ALL),
    row("i1 (Any)", "is.constant"),
    row("Any (0)", "ssa.copy"),
    row("Size (0 Ptr 1 i32)", "annotation"),
    row("Ptr (0 Ptr 1 i32 1)", "ptr.annotation"),
    row("(Ptr Ptr 1 i32 1)", "var.annotation"),
    row("()", "debugtrap trap"),
    row("(i8!=failureKind)", "ubsantrap"),
    row("()", "donothing sideeffect"),
    row("(...)", "fake.use").since(20),
    row("(i32)", "pcmarker"),
    row("token ()", "experimental.convergence.anchor experimental.convergence.entry
        experimental.convergence.loop"),

    // Vectors.
    row("Size ()", "vscale"),
    row("IntVec ()", "stepvector"),
    row("e0 (IntVec)", "vector.reduce.add vector.reduce.and vector.reduce.mul vector.reduce.or
        vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin
        vector.reduce.xor"),
    row("e0 (FloatVec)", "vector.reduce.fmax vector.reduce.fmaximum vector.reduce.fmin
        vector.reduce.fminimum"),
    row("e0 (e0 FloatVec)", "vector.reduce.fadd vector.reduce.fmul"),
    row("0 (Vec Vec)", "vector.partial.reduce.add"),
    row("0 (Float Float)", "vector.partial.reduce.fadd").since(22),
    row("Vec (0 Vec i64!=pos)", "vector.insert"),
    row("Vec (Vec i64!=pos)", "vector.extract"),
    row("Vec (h0 h0)", "vector.interleave2"),
    row("h0 h0 (Vec)", "vector.deinterleave2"),
    row("Vec (*)", "vector.interleave3 vector.interleave4 vector.interleave5 vector.interleave6
        vector.interleave7 vector.interleave8").since(21),
    row("(Vec *)", "vector.deinterleave3 vector.deinterleave4 vector.deinterleave5
        vector.deinterleave6 vector.deinterleave7 vector.deinterleave8").since(21),
    row("Vec (0)", "vector.reverse"),
    row("Vec (0 0 i32!)", "vector.splice.left vector.splice.right"),
    row("Vec (Size 1)", "get.active.lane.mask"),
    row("Vec (ptr ptr i64!)", "loop.dependence.raw.mask loop.dependence.war.mask").since(22),
    row("Int (Vec i1!)", "experimental.cttz.elts"),
    row("i32 (Int i32! i1!)", "experimental.get.vector.length"),
    row("Vec (0 m0 0)", "experimental.vector.compress"),
    row("e0 (Vec m0 e0)", "experimental.vector.extract.last.active").since(20),
    row("m0 (Vec Vec m0)", "experimental.vector.match").since(20),
    row("(Vec Int m0)", "experimental.vector.histogram.add"),
    row("(Vec Int m0)", "experimental.vector.histogram.uadd.sat experimental.vector.histogram.umax
        experimental.vector.histogram.umin").since(21),

    // Masked memory.
    row("Vec (Ptr m0 0)", "masked.load").aligned(0),
    row("Vec (PtrVec m0 0)", "masked.gather").aligned(0),
    row("(Vec Ptr m0)", "masked.store").aligned(1),
    row("(Vec PtrVec m0)", "masked.scatter").aligned(1),
    row("Vec (ptr m0 0)", "masked.expandload"),
    row("(Vec ptr m0)", "masked.compressstore"),

    // Matrices.
    row("Vec (ptr Size i1!=isVolatile i32!=rows i32!=columns)", "matrix.column.major.load"),
    row("(Vec ptr Size i1!=isVolatile i32!=rows i32!=columns)", "matrix.column.major.store"),
    row("Vec (Vec Vec i32!=lhs_rows i32!=lhs_columns i32!=rhs_columns)", "matrix.multiply"),
    row("Vec (0 i32!=rows i32!=columns)", "matrix.transpose"),

    // Vector predication.
    row("IntVec (0 0 m0 i32)", "vp.add vp.and vp.ashr vp.lshr vp.mul vp.or vp.sdiv vp.shl vp.srem
        vp.sub vp.udiv vp.urem vp.xor vp.smax vp.smin vp.umax vp.umin"),
    row("FloatVec (0 0 m0 i32)", "vp.fadd vp.fdiv vp.fmul vp.frem vp.fsub"),
    row("FloatVec (0 m0 i32)", "vp.fneg"),
    row("FloatVec (0 0 0 m0 i32)", "vp.fma vp.fmuladd"),
    row("e0 (e0 IntVec m0 i32)", "vp.reduce.add vp.reduce.and vp.reduce.mul vp.reduce.or
        vp.reduce.smax vp.reduce.smin vp.reduce.umax vp.reduce.umin vp.reduce.xor"),
    row("e0 (e0 FloatVec m0 i32)", "vp.reduce.fadd vp.reduce.fmax vp.reduce.fmin vp.reduce.fmul"),
    row("0 (m0 Vec 0 i32)", "vp.merge vp.select"),
    row("IntVec (IntVec m0 i32)", "vp.sext vp.trunc vp.zext"),
    row("FloatVec (FloatVec m0 i32)", "vp.fpext vp.fptrunc"),
    row("IntVec (FloatVec m0 i32)", "vp.fptosi vp.fptoui"),
    row("FloatVec (IntVec m0 i32)", "vp.sitofp vp.uitofp"),
    row("IntVec (PtrVec m0 i32)", "vp.ptrtoint"),
    row("PtrVec (IntVec m0 i32)", "vp.inttoptr"),
    row("Vec (Ptr m0 i32)", "vp.load"),
    row("(Vec Ptr m0 i32)", "vp.store"),
    row("Vec (Ptr Size m0 i32)", "experimental.vp.strided.load"),
    row("(Vec Ptr Size m0 i32)", "experimental.vp.strided.store"),
    row("Vec (0 m0 i32)", "experimental.vp.reverse vp.bitreverse vp.bswap vp.ceil vp.ctpop vp.fabs
        vp.floor vp.nearbyint vp.rint vp.round vp.roundeven vp.roundtozero vp.sqrt"),
    row("Vec (0 0 m0 i32)", "vp.copysign vp.maximum vp.maxnum vp.minimum vp.minnum vp.sadd.sat
        vp.ssub.sat vp.uadd.sat vp.usub.sat"),
    row("Vec (0 0 0 m0 i32)", "vp.fshl vp.fshr"),
    row("Vec (0 i1 m0 i32)", "vp.abs"),
    row("Vec (0 i1! m0 i32)", "vp.ctlz vp.cttz"),
    row("Int (Vec i1! m1 i32)", "vp.cttz.elts"),
    row("m0 (Vec i32! m0 i32)", "vp.is.fpclass"),
    row("Vec (Vec m0 i32)", "vp.llrint vp.lrint"),
    row("e0 (e0 Vec m0 i32)", "vp.reduce.fmaximum vp.reduce.fminimum"),
    row("Vec (0 0 i32! m0 i32 i32)", "experimental.vp.splice"),
    row("Vec (PtrVec m0 i32)", "vp.gather"),
    row("(Vec PtrVec m0 i32)", "vp.scatter"),
    row("Vec i32 (Ptr m0 i32)", "vp.load.ff").since(22),

    // Coroutines.
    row("token (i32 ptr ptr ptr)", "coro.id"),
    row("ptr (token ptr)", "coro.begin coro.free"),
    row("Int ()", "coro.align coro.size"),
    row("token (ptr)", "coro.save"),
    row("i8 (token i1)", "coro.suspend"),
    row("(ptr i1 token)", "coro.end").with(Traits::VOID_RESULT),
    row("(ptr)", "coro.resume"),
    row("ptr (ptr i32 i1)", "coro.promise"),
    row("i1 ()", "coro.is_in_ramp").since(22),
    row("i1 (token)", "coro.alloc"),
    row("i1 (ptr)", "coro.done"),
    row("(ptr)", "coro.async.context.dealloc coro.destroy"),
    row("ptr ()", "coro.async.resume coro.frame coro.noop"),
    row("ptr (ptr)", "coro.prepare.async coro.prepare.retcon"),
    row("ptr (ptr i8)", "coro.subfn.addr"),
    row("token (Int i32)", "coro.alloca.alloc"),
    row("ptr (token)", "coro.alloca.get"),
    row("(token)", "coro.alloca.free"),
    row("ptr (ptr ptr)", "coro.async.context.alloc"),
    row("(ptr ptr)", "coro.async.size.replace"),
    row("i1 (ptr ptr ptr)", "coro.await.suspend.bool"),
    row("(ptr ptr ptr)", "coro.await.suspend.handle coro.await.suspend.void"),
    row("ptr (token ptr i32)", "coro.begin.custom.abi").since(20),
    row("(ptr i1 ...)", "coro.end.async").since(22),
    row("token (...)", "coro.end.results"),
    row("token (i32 i32 i32 ptr)", "coro.id.async"),
    row("token (i32 i32 ptr ptr ptr ptr)", "coro.id.retcon coro.id.retcon.once"),
    row("Any (i32 ptr ptr ...)", "coro.suspend.async"),
    row("Any (...)", "coro.suspend.retcon"),

    // Exceptions.
    row("i32 (Ptr)", "eh.typeid.for"),
    row("ptr (i32)", "eh.dwarf.cfa"),
    row("i32 (token)", "eh.exceptioncode"),
    row("Ptr (token)", "eh.exceptionpointer"),
    row("ptr (ptr ptr)", "eh.recoverfp"),
    row("(i32 ptr)", "eh.return.i32"),
    row("(i64 ptr)", "eh.return.i64"),
    row("(i32!)", "eh.sjlj.callsite"),
    row("(ptr)", "eh.sjlj.functioncontext eh.sjlj.longjmp"),
    row("ptr ()", "eh.sjlj.lsda"),
    row("i32 (ptr)", "eh.sjlj.setjmp"),
    row("()", "eh.sjlj.setup.dispatch eh.unwind.init seh.scope.begin seh.scope.end seh.try.begin
        seh.try.end"),

    // Garbage collection and deoptimisation.
    row("(ptr ptr)", "gcroot"),
    row("ptr (ptr ptr)", "gcread"),
    row("(ptr ptr ptr)", "gcwrite"),
    row("token (i64! i32! Ptr i32! i32! ...)", "experimental.gc.statepoint"),
    row("Any (token)", "experimental.gc.result"),
    row("Any (token i32! i32!)", "experimental.gc.relocate"),
    row("Ptr (Ptr)", "experimental.gc.get.pointer.base"),
    row("i64 (Ptr)", "experimental.gc.get.pointer.offset"),
    row("Any (...)", "experimental.deoptimize"),
    row("(i1 ...)", "experimental.guard"),
    row("i1 ()", "experimental.widenable.condition"),
    row("(i64! i32! ...)", "experimental.stackmap"),
    row("Any (i64! i32! ptr i32! ...)", "experimental.patchpoint"),
    row("(i64! i32! ptr i32! ...)", "experimental.patchpoint.void"),

    // Instrumentation.
    row("i1 (i8!)", "allow.ubsan.check"),
    row("i1 ()", "allow.sanitize.address allow.sanitize.hwaddress allow.sanitize.memory
        allow.sanitize.thread").since(22),
    row("(ptr i32!)", "asan.check.memaccess"),
    row("(ptr ptr i32!)", "hwasan.check.memaccess hwasan.check.memaccess.shortgranules"),
    row("(ptr i32! i64!)", "hwasan.check.memaccess.fixedshadow
        hwasan.check.memaccess.shortgranules.fixedshadow"),
    row("(ptr i64 i32 i32)", "instrprof.cover instrprof.increment instrprof.timestamp"),
    row("(ptr i64 i32 i32 i64)", "instrprof.increment.step"),
    row("(ptr i64 i32 i32 ptr)", "instrprof.callsite"),
    row("(ptr i64 i32)", "instrprof.mcdc.parameters"),
    row("(ptr i64 i32 ptr)", "instrprof.mcdc.tvbitmap.update"),
    row("(ptr i64 i64 i32 i32)", "instrprof.value.profile"),
    row("(i64 i64 i32 i64)", "pseudoprobe"),
    row("(ptr i64)", "xray.customevent"),
    row("(i64 ptr i64)", "xray.typedevent"),

    // Objective-C.
    row("ptr (ptr)", "objc.autorelease objc.autoreleaseReturnValue objc.loadWeak
        objc.loadWeakRetained objc.retain objc.retain.autorelease objc.retainAutorelease
        objc.retainAutoreleaseReturnValue objc.retainAutoreleasedReturnValue objc.retainBlock
        objc.retainedObject objc.unretainedObject objc.unretainedPointer
        objc.unsafeClaimAutoreleasedReturnValue"),
    row("ptr (ptr)", "objc.claimAutoreleasedReturnValue").since(21),
    row("ptr ()", "objc.autoreleasePoolPush"),
    row("(ptr)", "objc.autoreleasePoolPop objc.destroyWeak objc.release"),
    row("ptr (ptr ptr)", "objc.initWeak objc.storeWeak"),
    row("(ptr ptr)", "objc.arc.annotation.bottomup.bbend objc.arc.annotation.bottomup.bbstart
        objc.arc.annotation.topdown.bbend objc.arc.annotation.topdown.bbstart objc.copyWeak
        objc.moveWeak objc.storeStrong"),
    row("i32 (ptr)", "objc.sync.enter objc.sync.exit"),
    row("(...)", "objc.clang.arc.noop.use objc.clang.arc.use"),

    // Metadata operands that the dialect has no form for.
    row("Int (md)", "read_register read_volatile_register"),
    row("(md Int)", "write_register"),
    row("Int (md)", "alloc.token.id").since(22),
    row("i1 (md)", "allow.runtime.check"),
    row("(md)", "codeview.annotation"),
    row("(md)", "reloc.none").since(22),
    row("i1 (ptr md)", "public.type.test type.test"),
    row("ptr i1 (ptr i32 md)", "type.checked.load type.checked.load.relative"),
    row("m0 (Vec 0 md m0 i32)", "vp.fcmp vp.icmp"),
    row("Float (0 md)", "experimental.constrained.ceil experimental.constrained.floor
        experimental.constrained.round experimental.constrained.roundeven
        experimental.constrained.trunc"),
    row("Float (0 md md)", "experimental.constrained.acos experimental.constrained.asin
        experimental.constrained.atan experimental.constrained.cos experimental.constrained.cosh
        experimental.constrained.exp experimental.constrained.exp2 experimental.constrained.log
        experimental.constrained.log10 experimental.constrained.log2
        experimental.constrained.nearbyint experimental.constrained.rint
        experimental.constrained.sin experimental.constrained.sinh experimental.constrained.sqrt
        experimental.constrained.tan experimental.constrained.tanh"),
    row("Float (0 0 md)", "experimental.constrained.maximum experimental.constrained.maxnum
        experimental.constrained.minimum experimental.constrained.minnum"),
    row("Float (0 0 md md)", "experimental.constrained.atan2 experimental.constrained.pow"),
    row("m0 (Float 0 md md)", "experimental.constrained.fcmp experimental.constrained.fcmps"),
    row("Float (0 Int md md)", "experimental.constrained.ldexp"),
    row("Float (0 i32 md md)", "experimental.constrained.powi"),
    row("Int (Float md)", "experimental.constrained.fptosi experimental.constrained.fptoui
        experimental.constrained.llround experimental.constrained.lround"),
    row("Int (Float md md)", "experimental.constrained.llrint experimental.constrained.lrint"),

    // NVVM.
    row("f32 (f32)", "nvvm.rcp.approx.ftz.f"),
    row("i32 ()", "nvvm.read.ptx.sreg.tid.x nvvm.read.ptx.sreg.tid.y nvvm.read.ptx.sreg.tid.z
        nvvm.read.ptx.sreg.ntid.x nvvm.read.ptx.sreg.ntid.y nvvm.read.ptx.sreg.ntid.z
        nvvm.read.ptx.sreg.ctaid.x nvvm.read.ptx.sreg.ctaid.y nvvm.read.ptx.sreg.ctaid.z
        nvvm.read.ptx.sreg.nctaid.x nvvm.read.ptx.sreg.nctaid.y nvvm.read.ptx.sreg.nctaid.z
        nvvm.read.ptx.sreg.clusterid.x nvvm.read.ptx.sreg.clusterid.y nvvm.read.ptx.sreg.clusterid.z
        nvvm.read.ptx.sreg.nclusterid.x nvvm.read.ptx.sreg.nclusterid.y
        nvvm.read.ptx.sreg.nclusterid.z nvvm.read.ptx.sreg.cluster.ctaid.x
        nvvm.read.ptx.sreg.cluster.ctaid.y nvvm.read.ptx.sreg.cluster.ctaid.z
        nvvm.read.ptx.sreg.cluster.nctaid.x nvvm.read.ptx.sreg.cluster.nctaid.y
        nvvm.read.ptx.sreg.cluster.nctaid.z nvvm.read.ptx.sreg.cluster.ctarank
        nvvm.read.ptx.sreg.cluster.nctarank nvvm.read.ptx.sreg.laneid nvvm.read.ptx.sreg.warpsize
        nvvm.read.ptx.sreg.gridid nvvm.read.ptx.sreg.nsmid nvvm.read.ptx.sreg.nwarpid
        nvvm.read.ptx.sreg.smid nvvm.read.ptx.sreg.warpid nvvm.read.ptx.sreg.clock"),
    row("i64 ()", "nvvm.read.ptx.sreg.clock64 nvvm.read.ptx.sreg.globaltimer"),
    row("i32 ()", "nvvm.read.ptx.sreg.lanemask.eq nvvm.read.ptx.sreg.lanemask.ge
        nvvm.read.ptx.sreg.lanemask.gt nvvm.read.ptx.sreg.lanemask.le nvvm.read.ptx.sreg.lanemask.lt
        nvvm.read.ptx.sreg.envreg0 nvvm.read.ptx.sreg.envreg1 nvvm.read.ptx.sreg.envreg2
        nvvm.read.ptx.sreg.envreg3 nvvm.read.ptx.sreg.envreg4 nvvm.read.ptx.sreg.envreg5
        nvvm.read.ptx.sreg.envreg6 nvvm.read.ptx.sreg.envreg7 nvvm.read.ptx.sreg.envreg8
        nvvm.read.ptx.sreg.envreg9 nvvm.read.ptx.sreg.envreg10 nvvm.read.ptx.sreg.envreg11
        nvvm.read.ptx.sreg.envreg12 nvvm.read.ptx.sreg.envreg13 nvvm.read.ptx.sreg.envreg14
        nvvm.read.ptx.sreg.envreg15 nvvm.read.ptx.sreg.envreg16 nvvm.read.ptx.sreg.envreg17
        nvvm.read.ptx.sreg.envreg18 nvvm.read.ptx.sreg.envreg19 nvvm.read.ptx.sreg.envreg20
        nvvm.read.ptx.sreg.envreg21 nvvm.read.ptx.sreg.envreg22 nvvm.read.ptx.sreg.envreg23
        nvvm.read.ptx.sreg.envreg24 nvvm.read.ptx.sreg.envreg25 nvvm.read.ptx.sreg.envreg26
        nvvm.read.ptx.sreg.envreg27 nvvm.read.ptx.sreg.envreg28 nvvm.read.ptx.sreg.envreg29
        nvvm.read.ptx.sreg.envreg30 nvvm.read.ptx.sreg.envreg31"),
    row("i32 ()", "nvvm.read.ptx.sreg.globaltimer.lo nvvm.read.ptx.sreg.aggr_smem_size
        nvvm.read.ptx.sreg.dynamic_smem_size nvvm.read.ptx.sreg.total_smem_size").since(22),
];
