# Three changes to the runtime's headers. prelude.h has what they name.
s/^  const typeInfo::DerivedType \*derivedType_;/  fatweld::TypeIdentity derivedType_;/
s/^  Mem\(move\|cpy\)Fct \(mem\(move\|cpy\)Fct_\)/  fatweld::Mover \2/
s/std::printf(message, args...);/fatweld::crash(sourceFileName_, sourceLine_, message, args...);/
