/* Gathers type info by the names of its sections, which saves editing each object, and also catches
   what link-time optimisation generates. fatweld's last object makes it whole, writable pages. */
SECTIONS {
    __nv_type_info : {
        *(.rodata._Q[FM]*EX* .data.rel.ro._Q[FM]*EX*)
        KEEP(*(__nv_type_info))
    }
} INSERT AFTER .data;
