"""Lists the operations and stations after which machines are named, without accents."""

VERBS = """
    abrade adjust align anneal anodise anodize assemble autoclave bag bake balance bale band bend
    bevel bind blanch blank blast bleach blend boil bond bore bottle box braid braze brew broach
    brush buff build burnish calender calibrate can cap carve cast centrifuge chamfer check chill
    chop clamp clean coat coil collate compile compress consult cook cool countersink crate crease
    crimp crush cure curl cut debone deburr decorate degrease demould deposit design develop dice
    dip disassemble dispense distil distill drain draw dress drill dry dye edge edit electroplate
    emboss embroider enamel encapsulate encode engrave etch examine extract extrude fabricate face
    fasten ferment fettle fill fillet filter finish fire fit flatten fold forge form frame freeze
    frost fry galvanise galvanize glaze glue granulate grill grind hammer harden heat hem hob hone
    ice impregnate incubate inject insert inspect install insulate iron join kit knead knit knurl
    label lacquer laminate lap load machine make mark mask measure melt mill mix mold mould mount
    nail nest notch oil overmould pack package paint palletise palletize passivate pasteurise
    pasteurize peel peen perforate pick pickle pierce plane plate plot polish portion pour preheat
    prep prepare press prewash prime print process proof proofread prove pump punch quench ream
    recoat reflow render repair resaw rest retest review rework rinse rise rivet roast roll rough
    rout sand sandblast saw scan screw scrub seal seam sew shape sharpen shave shear ship shred
    sieve sift sinter slice slit slot smoke soak solder sort spin spray stack stain stamp staple
    starch steam sterilise sterilize stir stitch straighten strap strip swage tack tap tape temper
    test thread tin tone translate treat triage trim tumble turn unload unpack upholster varnish
    veneer verify vulcanise vulcanize wash wax weave weigh weld wind wipe wire wrap
"""
"""English verbs. Each also counts with -ing and -er."""

NOUNS = """
    assembly subassembly inspection preparation fabrication treatment lamination calibration
    installation sterilisation sterilization fermentation extrusion injection granulation
    compression filtration verification decoration embroidery upholstery carpentry joinery bindery
    lathe oven kiln furnace laser plasma waterjet cnc edm smt aoi qa qc robot booth brake prepress
    powdercoat topcoat undercoat guillotine foundry lithography deposition diecut bodyshop
    coding cleanup bath

    abkanten anlassen backen beizen beschichten beschichtung biegen binden bohren bohrung brennen
    bugeln drehen dreherei druck drucken entfetten entgraten erodieren etikettieren falten falzen
    farben fertigung formen frasen fraesen frase fraserei fugen fullen galvanik giessen giesserei
    gluhen gravieren harten hobeln honen kanten kleben kneten kochen kommissionieren kontrolle
    kuhlen lackieren lackierung lackiererei lasern leimen loten mahlen messen mischen montage
    montieren nahen nieten ofen packen polieren pressen presse prufen pruefen prufung pulvern
    reinigen reinigung richten sagen saegen sage schleifen schmieden schneiden schweissen
    schweisserei sortieren spritzen spulen stanzen strahlen trocknen trocknung verpackung verzinken
    walzen waschen wickeln wiegen zuschnitt bearbeitung vorbereitung behandlung versand
    ablangen beladen verladen

    affutage alesage assemblage brasage cintrage collage conditionnement controle coupe couture
    cuisson decapage decoupe decoupage degraissage ebavurage emballage emboutissage essai
    etiquetage faconnage finition forgeage four fraisage gravure impression lavage melange meulage
    moulage nettoyage peinture percage petrissage pliage polissage poncage pressage rabotage
    rectification refroidissement reliure remplissage rincage sablage sciage sechage soudage
    soudure taraudage teinture tissage tour tournage traitement trempe usinage vernissage chargement

    acabado amasado armado aserrado barnizado cepillado coccion corte cortar cosido costura doblado
    embalaje empaque empaquetado empacado encuadernacion enfriado ensamblaje ensamblado ensamble
    envasado esmerilado estampado etiquetado forja fresado fresadora fundicion horneado horno
    impresion inspeccion lavado lijado limpieza llenado mecanizado mezcla mezclado moldeo montaje
    pegado perforado pintado pintura pintar planchado plegado prensa prensado prueba pulido
    rectificado secado soldado soldadura soldar taladrado taladro temple tenido torneado torno
    tratamiento troquelado carga
"""
"""Operations and equipment in English, German, French and Spanish."""

STATIONS = """
    machine station workstation stage step operation op process cell line centre center workcenter
    phase maschine anlage arbeitsgang arbeitsplatz schritt stufe vorgang poste etape maquina
    estacion etapa operacion proceso paso fase macchina
"""

EQUIPMENT = """
    lathe oven kiln furnace robot booth saw press mill drill bath ofen presse sage four tour horno
    prensa torno
"""
"""A column under one of these may also say which of several a job uses."""

KINDS = """
    final first second main pre post sub top fine hand manual auto automatic surface hot cold wet
    panel table chop tunnel deck batch convection vacuum hydraulic vertical horizontal pillar spot
    power pressure end lead acid salt
"""
"""These tell one kind of operation or equipment from another."""

HANDLING = """
    pick picking pack packing packaging wrap wrapping sort sorting label labelling palletise
    palletize unload unloading ship shipping embalaje empaque empaquetado empacado etiquetado
"""
"""Beside these, loading is an operation and not a weight."""

PROCESSING = """
    processing proc run running work working operating production manufacturing task job prozess
    maschinen lauf arbeit stuck produktion trocken operatoire execution procesamiento procesado
    trabajo produccion fabricacion
"""
"""Beside a word for time, these say that it is a machine's."""
