"""Which pixels of a subject are its main material, and which are fittings, such as glass, tyres and eyes."""
