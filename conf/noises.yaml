# The eight public recordings of the default noise sets. Each is downloaded as its base address plus its file name.
# MS-SNSD (Reddy et al. 2019) gives CC0 or CC BY-SA 3.0 for its noise, with no list by file.
# Porrumentzio edited city, rain and boat for the Blanket project.
babble:
  sets: A
  credit: MS-SNSD
  base: &ms_snsd https://raw.githubusercontent.com/hhhaaahhhaa/Dynamic-SUTA/c791be6247d1a91a412094b868d55e589c6dc3cb/preprocess/res/
  file: Babble_4.wav
  sha256: efe74a9f9a011c13de39e16bef362f0d60f574ce416d11b6058662bef312a80d
street:
  sets: AC
  credit: gezortenplotz, CC BY
  base: &blanket https://raw.githubusercontent.com/rafaelmardojai/blanket/8b1c27aedde1d6ad8053ce5ad351a2924bcdb766/data/resources/sounds/
  file: city.ogg
  sha256: 3e9a574a0d93f75872e0f37304c622e6cb76b28714deb1a50af666293105ae75
copier:
  sets: A
  credit: MS-SNSD
  base: *ms_snsd
  file: CopyMachine_2.wav
  sha256: 88a4919bb646461250fb891f368168d08be90956c818f3901a9f2b4a2736115f
rain:
  sets: A
  credit: alex36917, CC BY
  base: *blanket
  file: rain.ogg
  sha256: b84c1daf259a24283be40b7663656d17676df4eb60c1e0332820570db891848a
restaurant:
  sets: BC
  credit: stephan, public domain
  base: *blanket
  file: coffee-shop.ogg
  sha256: 397b5d95f06df69ba2989147cf9c37a417b2dc5950c1a16fbe6be6fa372d25ef
airport:
  sets: B
  credit: MS-SNSD
  base: *ms_snsd
  file: AirportAnnouncements_2.wav
  sha256: 9e1dd19a58d63baf5e64cbef1743ee6e28a3d427cd8e4f7134625659a7582bf2
vacuum:
  sets: B
  credit: MS-SNSD
  base: *ms_snsd
  file: VacuumCleaner_1.wav
  sha256: 594c10d5db0f809b695f90199443b81b799fa1b06c09efcac02c1ebff62fda80
boat:
  sets: B
  credit: Falcet, CC0
  base: *blanket
  file: boat.ogg
  sha256: e6f3565750e2d3dd0dcb5bd3f826c10e302df4d1d044dd177af0707abe027dea
